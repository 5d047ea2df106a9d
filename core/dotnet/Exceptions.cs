using System;

namespace Moonwire;

/// <summary>The library has refused a call, and has changed nothing. The message is its own.</summary>
public class MoonwireException : Exception
{
    /// <summary>A <see cref="GameFunction"/> throws one to give its mod this message.</summary>
    public MoonwireException(string message) : base(message) { }
}

/// <summary>There is no such entity, binding, player or action.</summary>
public sealed class NotFoundException : MoonwireException
{
    internal NotFoundException(string message) : base(message) { }
}

/// <summary>The server has denied a request, or the connection was lost first. The message is for the player.</summary>
public sealed class DeniedException : MoonwireException
{
    internal DeniedException(Value denial) : base(denial["text"].AsString()) => Reason = denial["reason"].AsString();

    /// <summary>A word for the program, such as "cooldown" or "offline".</summary>
    public string Reason { get; }
}
