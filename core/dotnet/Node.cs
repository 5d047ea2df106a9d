using System;
using System.Collections.Generic;
using System.Diagnostics;

namespace Moonwire;

/// <summary>
/// One server or one client. It runs only inside <see cref="Update()"/> and its other calls, one thread at a time.
/// </summary>
/// <remarks>A call that the library refuses throws a <see cref="MoonwireException"/> with its message.</remarks>
public abstract unsafe partial class Node : IDisposable
{
    private protected const long NanosecondsPerTick = 100;
    private static readonly Stopwatch Clock = Stopwatch.StartNew();

    private readonly NodeHandle handle = new();

    private protected Node() { }

    /// <summary>Every event, before the more specific one that it may raise.</summary>
    public event EventHandler<NodeEventArgs>? Received;

    /// <summary>A line for the log, or one that a mod has printed.</summary>
    public event EventHandler<LogEventArgs>? Logged;

    /// <summary>The native library's version.</summary>
    public static string LibraryVersion => CText.Read(Api.LibraryVersion());

    /// <summary>The node's public key, once it has started: the server's identity, or the player's account.</summary>
    public string? Key { get; private protected set; }

    /// <summary>The game time in seconds, as of the last update.</summary>
    public double Now
    {
        get
        {
            using NodeHandle.Call call = Enter();
            return Api.Now(call.Node);
        }
    }

    /// <summary>Whether any connection is being made, open, or saying goodbye.</summary>
    public bool IsConnected
    {
        get
        {
            if (IsDisposed) return false;
            using NodeHandle.Call call = Enter();
            return Api.IsConnected(call.Node) != 0;
        }
    }

    /// <summary>Makes a key for <see cref="NodeOptions.Secret"/>.</summary>
    public static string NewSecret() => NativeValues.Take(Api.NewSecret()).AsString();

    /// <summary>
    /// Reads what has arrived, runs the ticks that are due, raises the events and completes the requests that were
    /// answered. Call it in each frame.
    /// </summary>
    /// <remarks>If a handler throws, so does this, and the remaining events wait for the next update.</remarks>
    /// <returns>How long the caller may wait before the next update.</returns>
    public TimeSpan Update() => Update(Clock.Elapsed);

    /// <summary>Like <see cref="Update()"/>, on the caller's own clock, which must never go back.</summary>
    public TimeSpan Update(TimeSpan now)
    {
        using NodeHandle.Call call = Enter();
        ulong waitNs = Api.Update(call.Node, (ulong)(now.Ticks * NanosecondsPerTick));
        for (IntPtr next; !IsDisposed && (next = Api.Poll(call.Node)) != IntPtr.Zero;)
            Dispatch(NativeValues.Take(next));
        while (!IsDisposed && handle.Functions.Failures.TryDequeue(out string? failure))
            Dispatch(new Table { ["type"] = "log", ["level"] = "error", ["text"] = failure });
        return TimeSpan.FromTicks((long)waitNs / NanosecondsPerTick);
    }

    /// <summary>Saves, and starts saying goodbye. Go on updating while <see cref="IsConnected"/>.</summary>
    /// <param name="why">What a server tells its players.</param>
    public void Stop(string? why = null)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(why);
        call.Check(Api.Stop(call.Node, text.Bytes));
    }

    /// <summary>Lists the players who are online.</summary>
    public IReadOnlyList<PlayerInfo> Players()
    {
        using NodeHandle.Call call = Enter();
        IntPtr list;
        call.Check(Api.Players(call.Node, &list));
        return NativeValues.Take(list).AsList(player => new PlayerInfo(player));
    }

    /// <summary>
    /// Offers the mods a function as <c>mw.game.NAME</c>; null removes it. Best done before the node starts.
    /// </summary>
    /// <remarks>On a client, any server that the player joins can call it, with any values.</remarks>
    public void Register(string name, GameFunction? function)
    {
        using NodeHandle.Call call = Enter();
        handle.Functions.Register(call, name, function);
    }

    /// <summary>Runs the mods' listeners for "game.NAME".</summary>
    public void Emit(string name, Value value = default)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(name);
        call.Check(Api.Emit(call.Node, text.Bytes, NativeValues.Write(value)));
    }

    /// <summary>Drops its connections without a goodbye; see <see cref="Stop"/>.</summary>
    public void Dispose()
    {
        if (IsDisposed) return;
        using (Enter())
        {
            IsDisposed = true;
            handle.Dispose();
        }
        OnDisposed();
        GC.SuppressFinalize(this);
    }

    private bool IsDisposed { get; set; }

    internal NodeHandle.Call Enter() => IsDisposed ? throw new ObjectDisposedException(GetType().Name) : handle.Enter();

    internal void ShareGuardOf(Node server) => handle.ShareGuardOf(server.handle);

    private protected virtual void OnDisposed() { }

    /// <summary>Raises the events that only a server or only a client has.</summary>
    private protected abstract void DispatchOwn(string type, Value data);

    private void Dispatch(Value data)
    {
        string type = data["type"].AsString();
        try
        {
            Received?.Invoke(this, new(data));
        }
        finally // or a request that this answers would never end
        {
            if (type is "log" or "print") Logged?.Invoke(this, new(data));
            else if (type == "spawn") Spawned?.Invoke(this, new(data));
            else if (type == "change") Changed?.Invoke(this, new(data));
            else if (type == "despawn") Despawned?.Invoke(this, new(data));
            else DispatchOwn(type, data);
        }
    }
}
