using System;

namespace Moonwire;

/// <summary>
/// Reads some fields of every entity of a type in one call, into arrays that it keeps. Make one, and read it in each
/// frame.
/// </summary>
/// <remarks>
/// A vector makes two or three numbers. A number, a bool, an enum's index, and an entity's or a player's id each make
/// one. Nil is NaN. The rows are in no fixed order. Reading makes no garbage, unless there are more rows than ever
/// before.
/// The spans are not read-only because Debian's Mono cannot index those; writing to one changes no entity.
/// </remarks>
public sealed class Rows
{
    /// <summary>The local id of an entity that is not bound.</summary>
    public const long Unbound = long.MinValue;

    private readonly Node node;
    private readonly string type, fields;
    private readonly int width;
    private EntityId[] entities = Array.Empty<EntityId>();
    private long[] localIds = Array.Empty<long>();
    private double[] numbers = Array.Empty<double>();

    /// <summary>Prepares to read.</summary>
    /// <param name="node">Whose entities.</param>
    /// <param name="type">"Type", or "mod.Type".</param>
    /// <param name="fields">Their names, separated by spaces.</param>
    /// <param name="width">How many numbers they make.</param>
    public Rows(Node node, string type, string fields, int width)
    {
        if (width < 0) throw new ArgumentOutOfRangeException(nameof(width));
        (this.node, this.type, this.fields, this.width) = (node, type, fields, width);
    }

    /// <summary>How many rows the last read found.</summary>
    public int Count { get; private set; }

    /// <summary>Each row's entity.</summary>
    public Span<EntityId> Entities => entities.AsSpan(0, Count);

    /// <summary>Each row's number from <see cref="Node.Bind"/>, or <see cref="Unbound"/>.</summary>
    public Span<long> LocalIds => localIds.AsSpan(0, Count);

    /// <summary>One row's numbers.</summary>
    public Span<double> this[int row] => numbers.AsSpan(0, Count * width).Slice(row * width, width);

    /// <summary>Reads the rows afresh.</summary>
    /// <param name="smooth">Gives numbers and vectors as they should be drawn in this frame.</param>
    public void Read(bool smooth = false)
    {
        Count = 0;
        int found = Fill(smooth);
        if (found > entities.Length)
        {
            (entities, localIds, numbers) =
                (new EntityId[2 * found], new long[2 * found], new double[2 * found * width]);
            found = Fill(smooth);
        }
        Count = found;
    }

    private unsafe int Fill(bool smooth)
    {
        using NodeHandle.Call call = node.Enter();
        using CText typeText = new(type), fieldsText = new(fields);
        fixed (EntityId* entitiesAt = entities)
        fixed (long* localIdsAt = localIds)
        fixed (double* numbersAt = numbers)
        {
            var rows =
                new NativeRows
                {
                    Capacity = (nuint)entities.Length,
                    Width = (nuint)width,
                    Entities = entitiesAt,
                    LocalIds = localIdsAt,
                    Numbers = numbersAt
                };
            call.Check(Api.ReadRows(call.Node, typeText.Bytes, fieldsText.Bytes, smooth ? 1 : 0, &rows));
            return (int)rows.Count;
        }
    }
}
