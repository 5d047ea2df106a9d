using System;

namespace Moonwire;

/// <summary>A server inside the game's own process.</summary>
public sealed unsafe class Server : Node
{
    /// <summary>An operator has asked it to stop, or it cannot save. Call <see cref="Node.Stop"/>.</summary>
    public event EventHandler<NodeEventArgs>? StopRequested;

    /// <summary>Where it listens, once it has started; null if it does not.</summary>
    public string? Address { get; private set; }

    /// <summary>Loads the world and the mods. If that throws, start again with a new server.</summary>
    public void Start(ServerOptions options)
    {
        using NodeHandle.Call call = Enter();
        IntPtr given;
        call.Check(Api.Serve(call.Node, NativeValues.Write(options.Values), &given));
        Value info = NativeValues.Take(given);
        (Key, Address) = (info["key"].AsString(), info["address"].IsNil ? null : info["address"].AsString());
    }

    /// <summary>
    /// Connects the player who hosts, in memory. That client has joined with no address, and passes <c>by host</c>.
    /// </summary>
    public void Host(Client client)
    {
        using NodeHandle.Call other = client.Enter(), call = Enter();
        call.Check(Api.Host(call.Node, other.Node));
        client.ShareGuardOf(this);
    }

    /// <summary>Connects any other client in memory, with this delay each way.</summary>
    public void Pair(Client client, TimeSpan latency = default)
    {
        using NodeHandle.Call other = client.Enter(), call = Enter();
        call.Check(Api.Pair(call.Node, other.Node, checked((ulong)latency.Ticks * NanosecondsPerTick)));
        client.ShareGuardOf(this);
    }

    /// <summary>Reloads one mod, or with null all. If that throws, the old version keeps running.</summary>
    public void Reload(string? mod = null)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(mod);
        call.Check(Api.Reload(call.Node, text.Bytes));
    }

    /// <summary>Runs a command of <c>moonwire ctl</c>, given as one line.</summary>
    /// <returns>What <c>--json</c> would show, and "text".</returns>
    public Value Ctl(string line)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(line);
        IntPtr answer;
        call.Check(Api.Ctl(call.Node, text.Bytes, &answer));
        return NativeValues.Take(answer);
    }

    private protected override void DispatchOwn(string type, Value data)
    {
        if (type is "stop" or "failed") StopRequested?.Invoke(this, new(data));
    }
}
