using System;
using System.Collections.Generic;
using System.Numerics;

namespace Moonwire;

// A node's entities. A type is named "Type", or "mod.Type".
public abstract unsafe partial class Node
{
    /// <summary>An entity of a watched type has appeared.</summary>
    public event EventHandler<EntityEventArgs>? Spawned;

    /// <summary>Some of its fields have changed since the last update.</summary>
    public event EventHandler<EntityEventArgs>? Changed;

    /// <summary>It is gone, or out of view.</summary>
    public event EventHandler<EntityEventArgs>? Despawned;

    /// <summary>Asks for those three events, starting with <see cref="Spawned"/> for each entity that exists.</summary>
    public void Watch(string type)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(type);
        call.Check(Api.Watch(call.Node, text.Bytes));
    }

    /// <summary>Ends them.</summary>
    public void Unwatch(string type)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(type);
        call.Check(Api.Unwatch(call.Node, text.Bytes));
    }

    /// <summary>Lists a type's entities, in the order of their ids. For every frame, use <see cref="Rows"/>.</summary>
    public IReadOnlyList<EntityId> Entities(string type)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(type);
        IntPtr list;
        call.Check(Api.Entities(call.Node, text.Bytes, &list));
        return NativeValues.Take(list).AsList(item => item.AsEntity()!.Value);
    }

    /// <summary>Finds an entity by its key, which is text or a whole number.</summary>
    public EntityId? Find(string type, Value key)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(type);
        ulong id;
        return call.Finds(Api.Find(call.Node, text.Bytes, NativeValues.Write(key), &id)) ? new EntityId(id) : null;
    }

    /// <summary>Reads one field, or with null a table of them all.</summary>
    /// <exception cref="NotFoundException">The entity is not here.</exception>
    public Value Read(EntityId entity, string? field = null) =>
        NativeValues.Take(ReadNative(entity, field, smooth: false));

    /// <summary>Reads a number or a vector as it should be drawn in this frame.</summary>
    /// <exception cref="NotFoundException">The entity is not here.</exception>
    public Value Smooth(EntityId entity, string field) => NativeValues.Take(ReadNative(entity, field, smooth: true));

    /// <summary>Reads a vector without making garbage. Z is 0 in two dimensions, and nil is null.</summary>
    /// <exception cref="NotFoundException">The entity is not here.</exception>
    public Vector3? ReadVector(EntityId entity, string field, bool smooth = false) =>
        NativeValues.TakeVector(ReadNative(entity, field, smooth));

    /// <summary>
    /// Gives an entity the game's own number for it, which the mods share. That is unique within a type.
    /// </summary>
    public void Bind(EntityId entity, long localId)
    {
        using NodeHandle.Call call = Enter();
        call.Check(Api.Bind(call.Node, entity.Number, localId));
    }

    /// <summary>Takes that number away.</summary>
    public void Unbind(EntityId entity)
    {
        using NodeHandle.Call call = Enter();
        call.Check(Api.Unbind(call.Node, entity.Number));
    }

    /// <summary>Finds the entity that has this number.</summary>
    public EntityId? Bound(string type, long localId)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(type);
        ulong id;
        return call.Finds(Api.Bound(call.Node, text.Bytes, localId, &id)) ? new EntityId(id) : null;
    }

    /// <summary>The number that an entity has; null if it has none, or is not here.</summary>
    public long? LocalId(EntityId entity)
    {
        using NodeHandle.Call call = Enter();
        long localId;
        return call.Finds(Api.LocalId(call.Node, entity.Number, &localId)) ? localId : null;
    }

    private IntPtr ReadNative(EntityId entity, string? field, bool smooth)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(field);
        IntPtr value;
        call.Check(smooth
            ? Api.Smooth(call.Node, entity.Number, text.Bytes, &value)
            : Api.Read(call.Node, entity.Number, text.Bytes, &value));
        return value;
    }
}
