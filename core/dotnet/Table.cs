using System.Collections.Generic;

namespace Moonwire;

/// <summary>A Lua table: a list, and entries under names. Write one as <c>new Table { ["mass"] = 5 }</c>.</summary>
public sealed class Table
{
    /// <summary>The list, which Lua counts from 1. It cannot hold nil.</summary>
    public IList<Value> List => Items;

    /// <summary>The entries whose keys are text.</summary>
    public IDictionary<string, Value> Entries { get; } = new Dictionary<string, Value>();

    /// <summary>
    /// The entries with other keys, such as players or sparse numbers. The library gives these, and takes none.
    /// </summary>
    public IReadOnlyList<KeyValuePair<Value, Value>> OtherEntries => Others;

    internal List<Value> Items { get; } = new();

    internal List<KeyValuePair<Value, Value>> Others { get; } = new();

    /// <summary>An entry. One that is absent is nil, and assigning nil removes it.</summary>
    public Value this[string key]
    {
        get => Entries.TryGetValue(key, out Value value) ? value : default;
        set
        {
            if (value.IsNil) Entries.Remove(key);
            else Entries[key] = value;
        }
    }
}
