using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace Moonwire;

/// <summary>
/// What <c>mw.game.NAME(...)</c> runs. It may read and bind entities, and call nothing else of its node.
/// </summary>
/// <remarks>
/// An exception raises in the mod. The mod is given the message only of a <see cref="MoonwireException"/>, since on a
/// client it is a stranger's code. Any other exception goes to <see cref="Node.Logged"/>.
/// </remarks>
public delegate Value GameFunction(IReadOnlyList<Value> arguments);

/// <summary>A node's registered functions, and the one entry through which C calls them.</summary>
internal sealed unsafe class GameFunctions
{
    /// <summary>Static, and kept for ever, since a compiler that works ahead of time can export nothing else.</summary>
    private static readonly Entry Callback = Run;

    /// <summary>
    /// The functions of the node that is running on this thread. C is given only an index into them, and no handle that
    /// would keep a dropped node from being collected.
    /// </summary>
    [ThreadStatic] private static GameFunctions? running;

    private readonly List<(string Name, GameFunction? Function)> all = new();

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    private delegate Result Entry(IntPtr index, IntPtr arguments, IntPtr* result);

    /// <summary>What the functions have thrown, which the game has yet to be told.</summary>
    public Queue<string> Failures { get; } = new();

    public void Register(NodeHandle.Call call, string name, GameFunction? function)
    {
        int index = all.FindIndex(item => item.Name == name);
        using var text = new CText(name);
        IntPtr entry = function == null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(Callback);
        call.Check(Api.RegisterFunction(call.Node, text.Bytes, entry, (IntPtr)(index < 0 ? all.Count : index)));
        if (index < 0) all.Add((name, function));
        else all[index] = (name, function);
    }

    /// <summary>Makes these the running functions, and returns those that were.</summary>
    public static GameFunctions? Exchange(GameFunctions? functions)
    {
        GameFunctions? before = running;
        running = functions;
        return before;
    }

    [MonoPInvokeCallback(typeof(Entry))]
    private static Result Run(IntPtr index, IntPtr arguments, IntPtr* result)
    {
        try
        {
            return running!.Call((int)index, arguments, result);
        }
        catch (Exception)
        {
            return Result.Failed; // even describing the failure has failed, and no exception may cross into C
        }
    }

    private Result Call(int index, IntPtr arguments, IntPtr* result)
    {
        (string name, GameFunction? function) = all[index];
        try
        {
            *result = NativeValues.Write(function!(NativeValues.Read(arguments).Items));
            return Result.Ok;
        }
        catch (MoonwireException refusal)
        {
            *result = NativeValues.Write(refusal.Message);
        }
        catch (Exception failure)
        {
            const int MaxFailures = 100;
            if (Failures.Count < MaxFailures) Failures.Enqueue($"mw.game.{name} threw {failure}");
        }
        return Result.Failed;
    }
}

/// <summary>Mono and IL2CPP know this by its name, and compile a method that has it so that C can call it.</summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class MonoPInvokeCallbackAttribute : Attribute
{
    public MonoPInvokeCallbackAttribute(Type type) => DelegateType = type;

    public Type DelegateType { get; }
}
