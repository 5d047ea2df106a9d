using System;
using System.Collections.Generic;
using System.Numerics;

namespace Moonwire;

/// <summary>Copies values to and from the library's, so that a game never holds one of those.</summary>
internal static unsafe class NativeValues
{
    private const int MaxDepth = 32;

    /// <summary>Returns a value for the library to take.</summary>
    public static IntPtr Write(Value value, int depth = 0)
    {
        switch (value.Kind)
        {
            case ValueKind.Bool: return Api.NewBool(value.AsBool() ? 1 : 0);
            case ValueKind.Whole: return Api.NewInt(value.AsLong());
            case ValueKind.Real: return Api.NewFloat(value.AsDouble());
            case ValueKind.Entity: return Api.NewEntity(value.AsEntity()!.Value.Number);
            case ValueKind.Player: return Api.NewPlayer(value.AsPlayer()!.Value.Number);
            case ValueKind.Table: return WriteTable(value.AsTable()!, depth);
            case ValueKind.Text:
                byte none = 0;
                fixed (byte* bytes = value.AsBytes())
                    return Api.NewBytes(bytes == null ? &none : bytes, (nuint)value.AsBytes().Length);
            default: return IntPtr.Zero;
        }
    }

    public static Value Read(IntPtr value)
    {
        switch (Api.TypeOf(value))
        {
            case ValueKind.Bool: return Api.ToBool(value) != 0;
            case ValueKind.Whole: return Api.ToInt(value);
            case ValueKind.Real: return Api.ToFloat(value);
            case ValueKind.Entity: return new EntityId(Api.ToId(value));
            case ValueKind.Player: return new PlayerId(Api.ToId(value));
            case ValueKind.Table: return ReadTable(value);
            case ValueKind.Text:
                nuint size;
                byte* bytes = Api.ToText(value, &size);
                return new ReadOnlySpan<byte>(bytes, (int)size).ToArray();
            default: return default;
        }
    }

    /// <summary>Reads a value that the library has given away, and frees it.</summary>
    public static Value Take(IntPtr value)
    {
        try
        {
            return Read(value);
        }
        finally
        {
            Api.FreeValue(value);
        }
    }

    /// <summary>Likewise for a vector, without making a table of it.</summary>
    public static Vector3? TakeVector(IntPtr value)
    {
        if (value == IntPtr.Zero) return null;
        var vector = new Vector3(Axis(value, 'x'), Axis(value, 'y'), Axis(value, 'z'));
        bool isTable = Api.TypeOf(value) == ValueKind.Table;
        Api.FreeValue(value);
        return isTable ? vector : throw new MoonwireException("that field is no vector");
    }

    private static float Axis(IntPtr vector, char axis)
    {
        byte* name = stackalloc byte[] { (byte)axis, 0 };
        return (float)Api.ToFloat(Api.Get(vector, name));
    }

    private static IntPtr WriteTable(Table table, int depth)
    {
        if (depth == MaxDepth)
            throw new MoonwireException($"tables nest at most {MaxDepth} deep, and none may hold itself");
        if (table.OtherEntries.Count > 0)
            throw new MoonwireException("the library takes no table with keys that are not text");
        IntPtr made = Api.NewTable();
        try
        {
            foreach (Value item in table.Items) Api.Append(made, Write(item, depth + 1));
            foreach (KeyValuePair<string, Value> entry in table.Entries)
            {
                using var key = new CText(entry.Key);
                Api.Put(made, key.Bytes, Write(entry.Value, depth + 1));
            }
            return made;
        }
        catch
        {
            Api.FreeValue(made);
            throw;
        }
    }

    private static Table ReadTable(IntPtr given)
    {
        var table = new Table();
        for (nuint index = 0, count = Api.Count(given); index < count; index++)
            table.Items.Add(Read(Api.At(given, index)));
        for (nuint index = 0; Api.KeyAt(given, index) != IntPtr.Zero; index++)
        {
            Value key = Read(Api.KeyAt(given, index)), value = Read(Api.ValueAt(given, index));
            if (key.Kind == ValueKind.Text) table[key.AsString()] = value;
            else table.Others.Add(new(key, value));
        }
        return table;
    }
}
