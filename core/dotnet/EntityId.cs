using System;

namespace Moonwire;

/// <summary>Names an entity on one server. No id is 0.</summary>
public readonly struct EntityId : IEquatable<EntityId>
{
    /// <summary>Wraps the library's number.</summary>
    public EntityId(ulong number) => Number = number;

    /// <summary>The library's number.</summary>
    public ulong Number { get; }

    /// <summary>Whether both have the same number.</summary>
    public static bool operator ==(EntityId left, EntityId right) => left.Equals(right);

    /// <summary>Whether their numbers differ.</summary>
    public static bool operator !=(EntityId left, EntityId right) => !left.Equals(right);

    /// <inheritdoc/>
    public bool Equals(EntityId other) => Number == other.Number;

    /// <inheritdoc/>
    public override bool Equals(object? obj) => obj is EntityId other && Equals(other);

    /// <inheritdoc/>
    public override int GetHashCode() => Number.GetHashCode();

    /// <inheritdoc/>
    public override string ToString() => $"#{Number}";
}
