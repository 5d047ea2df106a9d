using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Numerics;
using System.Text;

namespace Moonwire;

/// <summary>What a <see cref="Value"/> holds.</summary>
public enum ValueKind
{
    /// <summary>Nothing.</summary>
    Nil,
    /// <summary>True or false.</summary>
    Bool,
    /// <summary>A whole number of 64 bits.</summary>
    Whole,
    /// <summary>A floating-point number.</summary>
    Real,
    /// <summary>Text, or any bytes.</summary>
    Text,
    /// <summary>A <see cref="Moonwire.Table"/>.</summary>
    Table,
    /// <summary>An <see cref="EntityId"/>.</summary>
    Entity,
    /// <summary>A <see cref="PlayerId"/>.</summary>
    Player,
}

/// <summary>Lua's plain data. The default is nil.</summary>
/// <remarks>Reading never throws: what is absent, or of another kind, reads as nil, 0, "" or null.</remarks>
public readonly struct Value
{
    private readonly long bits;
    private readonly object? contents;

    private Value(ValueKind kind, long bits, object? contents = null) =>
        (Kind, this.bits, this.contents) = (kind, bits, contents);

    /// <summary>What it holds.</summary>
    public ValueKind Kind { get; }

    /// <summary>Whether it holds nothing.</summary>
    public bool IsNil => Kind == ValueKind.Nil;

    /// <summary>A table's list.</summary>
    public IReadOnlyList<Value> Items => AsTable()?.Items ?? (IReadOnlyList<Value>)Array.Empty<Value>();

    /// <summary>A table's entry.</summary>
    public Value this[string key] => AsTable()?[key] ?? default;

#pragma warning disable CS1591 // each of these does just what its signature says
    public static implicit operator Value(bool value) => new(ValueKind.Bool, value ? 1 : 0);
    public static implicit operator Value(long value) => new(ValueKind.Whole, value);
    public static implicit operator Value(double value) => new(ValueKind.Real, BitConverter.DoubleToInt64Bits(value));
    public static implicit operator Value(string? value) => value == null ? default : Encoding.UTF8.GetBytes(value);
    public static implicit operator Value(byte[]? value) =>
        value == null ? default : new Value(ValueKind.Text, 0, value);
    public static implicit operator Value(Table? value) =>
        value == null ? default : new Value(ValueKind.Table, 0, value);
    public static implicit operator Value(EntityId value) => new(ValueKind.Entity, (long)value.Number);
    public static implicit operator Value(PlayerId value) => new(ValueKind.Player, (long)value.Number);
    public static implicit operator Value(Vector2 value) => new Table { ["x"] = value.X, ["y"] = value.Y };
    public static implicit operator Value(Vector3 value) =>
        new Table { ["x"] = value.X, ["y"] = value.Y, ["z"] = value.Z };
#pragma warning restore CS1591

    /// <summary>Makes a list, or nil from null.</summary>
    public static Value List<T>(IEnumerable<T>? items, Func<T, Value> convert)
    {
        if (items == null) return default;
        var table = new Table();
        foreach (T item in items) table.Items.Add(convert(item));
        return table;
    }

    /// <summary>As in Lua, all but nil and false is true.</summary>
    public bool AsBool() => Kind == ValueKind.Bool ? bits != 0 : !IsNil;

    /// <summary>Either kind of number. A fraction is cut towards 0, and what does not fit is 0.</summary>
    public long AsLong() =>
        Kind == ValueKind.Whole ? bits : Math.Abs(AsDouble()) < long.MaxValue ? (long)AsDouble() : 0;

    /// <summary>Either kind of number.</summary>
    public double AsDouble() =>
        Kind == ValueKind.Real ? BitConverter.Int64BitsToDouble(bits) : Kind == ValueKind.Whole ? bits : 0;

    /// <summary>Text. Bytes that are not UTF-8 become U+FFFD.</summary>
    public string AsString() => Encoding.UTF8.GetString(AsBytes());

    /// <summary>Text, byte for byte.</summary>
    public byte[] AsBytes() => contents as byte[] ?? Array.Empty<byte>();

    /// <summary>The table, or null.</summary>
    public Table? AsTable() => contents as Table;

    /// <summary>The entity, or null.</summary>
    public EntityId? AsEntity() => Kind == ValueKind.Entity ? new EntityId((ulong)bits) : null;

    /// <summary>The player, or null.</summary>
    public PlayerId? AsPlayer() => Kind == ValueKind.Player ? new PlayerId((ulong)bits) : null;

    /// <summary>A table's x and y.</summary>
    public Vector2 AsVector2() => new((float)this["x"].AsDouble(), (float)this["y"].AsDouble());

    /// <summary>A table's x, y and z.</summary>
    public Vector3 AsVector3() => new(AsVector2(), (float)this["z"].AsDouble());

    /// <summary>A table's list, with each item converted.</summary>
    public IReadOnlyList<T> AsList<T>(Func<Value, T> convert) => Items.Select(convert).ToArray();

    /// <summary>Describes it for a person.</summary>
    public override string ToString() => Kind switch
    {
        ValueKind.Nil => "nil",
        ValueKind.Bool => AsBool() ? "true" : "false",
        ValueKind.Whole => bits.ToString(CultureInfo.InvariantCulture),
        ValueKind.Real => AsDouble().ToString(CultureInfo.InvariantCulture),
        ValueKind.Text => AsString(),
        ValueKind.Table => $"a table of {Items.Count} items and {AsTable()!.Entries.Count} entries",
        _ => $"{Kind} #{bits}",
    };
}
