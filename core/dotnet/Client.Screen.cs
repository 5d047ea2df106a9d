using System;

namespace Moonwire;

// The mods' panels, keys and pointer. The library's reference describes the screen's tables.
public sealed unsafe partial class Client
{
    /// <summary>Runs the mods' panels, and describes them.</summary>
    public Value Screen()
    {
        using NodeHandle.Call call = Enter();
        IntPtr screen;
        call.Check(Api.Screen(call.Node, &screen));
        return NativeValues.Take(screen);
    }

    /// <summary>
    /// Runs an action of the last screen. A click on a map has x and y, and a reorder two rows, counted from 1.
    /// </summary>
    public void Act(long slot, long action, double? first = null, double? second = null)
    {
        using NodeHandle.Call call = Enter();
        call.Check(Api.Act(call.Node, slot, action, WriteNumber(first), WriteNumber(second)));
    }

    /// <summary>Runs a text field's <c>on_submit</c>.</summary>
    public void Submit(long slot, long action, string line)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(line);
        call.Check(Api.Submit(call.Node, slot, action, text.Bytes));
    }

    /// <summary>
    /// Reports a key for <c>mw.ui.down</c>. Null releases all: do that when the player starts to type, since every mod
    /// sees these.
    /// </summary>
    public void SetKey(string? key, bool down)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(key);
        call.Check(Api.Key(call.Node, text.Bytes, down ? 1 : 0));
    }

    /// <summary>
    /// Reports the pointer, on the map of the panel with this slot and title. A null title says that it is on none.
    /// </summary>
    public void SetPointer(long slot, string? title, double x, double y, bool pressed)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(title);
        call.Check(Api.Pointer(call.Node, slot, text.Bytes, x, y, pressed ? 1 : 0));
    }

    private static IntPtr WriteNumber(double? number) =>
        number is not double given ? IntPtr.Zero : given == (long)given ? Api.NewInt((long)given) : Api.NewFloat(given);
}
