using System;
using System.Collections.Generic;

namespace Moonwire;

/// <summary>One of the library's events.</summary>
public class NodeEventArgs : EventArgs
{
    internal NodeEventArgs(Value data) => Data = data;

    /// <summary>The whole event, with the keys that the library's reference lists.</summary>
    public Value Data { get; }

    /// <summary>Such as "spawn" or "closed".</summary>
    public string Type => Data["type"].AsString();

    /// <summary>
    /// Words for a person, if it has any. They may come from another machine, so show them as plain text.
    /// </summary>
    public string Text => Data["text"].AsString();
}

/// <summary>An entity of a watched type has appeared, changed or gone.</summary>
public sealed class EntityEventArgs : NodeEventArgs
{
    internal EntityEventArgs(Value data) : base(data) { }

    /// <summary>Which entity.</summary>
    public EntityId Entity => Data["entity"].AsEntity()!.Value;

    /// <summary>Its type, named as it was for <see cref="Node.Watch"/>.</summary>
    public string Of => Data["of"].AsString();

    /// <summary>Its key, or nil.</summary>
    public Value Key => Data["key"];

    /// <summary>All of its fields; nil once it is gone.</summary>
    public Value Fields => Data["fields"];

    /// <summary>The names of the fields that have changed.</summary>
    public IReadOnlyList<string> Changed => Data["changed"].AsList(name => name.AsString());

    /// <summary>The game's own number for it, if it is bound.</summary>
    public long? LocalId => Data["local_id"].IsNil ? null : Data["local_id"].AsLong();
}

/// <summary>A line for the log.</summary>
public sealed class LogEventArgs : NodeEventArgs
{
    internal LogEventArgs(Value data) : base(data) { }

    /// <summary>"info", "warn" or "error".</summary>
    public string Level => Data["level"].AsString();

    /// <summary>The mod that it is about, or null.</summary>
    public string? Mod => Data["mod"].IsNil ? null : Data["mod"].AsString();
}

/// <summary>A connection has ended.</summary>
public sealed class ClosedEventArgs : NodeEventArgs
{
    internal ClosedEventArgs(Value data) : base(data) { }

    /// <summary>A word for the program, such as "timeout" or "kicked".</summary>
    public string Reason => Data["reason"].AsString();
}

/// <summary>A player who is online.</summary>
public sealed class PlayerInfo
{
    internal PlayerInfo(Value data) => Data = data;

    /// <summary>All that the library says of them.</summary>
    public Value Data { get; }

    /// <summary>Which player.</summary>
    public PlayerId Id => Data["player"].AsPlayer()!.Value;

    /// <summary>Their name.</summary>
    public string Name => Data["name"].AsString();

    /// <summary>Whether this is the client's own player.</summary>
    public bool IsMe => Data["me"].AsBool();
}
