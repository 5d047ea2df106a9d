using System;

namespace Moonwire;

/// <summary>Names a player on one server. No id is 0.</summary>
public readonly struct PlayerId : IEquatable<PlayerId>
{
    /// <summary>Wraps the library's number.</summary>
    public PlayerId(ulong number) => Number = number;

    /// <summary>The library's number.</summary>
    public ulong Number { get; }

    /// <summary>Whether both have the same number.</summary>
    public static bool operator ==(PlayerId left, PlayerId right) => left.Equals(right);

    /// <summary>Whether their numbers differ.</summary>
    public static bool operator !=(PlayerId left, PlayerId right) => !left.Equals(right);

    /// <inheritdoc/>
    public bool Equals(PlayerId other) => Number == other.Number;

    /// <inheritdoc/>
    public override bool Equals(object? obj) => obj is PlayerId other && Equals(other);

    /// <inheritdoc/>
    public override int GetHashCode() => Number.GetHashCode();

    /// <inheritdoc/>
    public override string ToString() => $"#{Number}";
}
