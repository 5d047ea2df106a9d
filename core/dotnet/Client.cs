using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;

namespace Moonwire;

/// <summary>A player's connection to a server, with the mods that it runs.</summary>
/// <remarks>
/// A task of this class completes inside <see cref="Node.Update()"/>, so never wait for one on the thread that updates.
/// </remarks>
public sealed unsafe partial class Client : Node
{
    private readonly Dictionary<ulong, TaskCompletionSource<Value>> answers = new();

    /// <summary>
    /// The state has arrived, and messages can be sent. It comes again after a reconnection or a move.
    /// </summary>
    public event EventHandler<NodeEventArgs>? Ready;

    /// <summary>The connection has ended for good.</summary>
    public event EventHandler<ClosedEventArgs>? Closed;

    /// <summary>
    /// With <see cref="ClientOptions.Reconnect"/>: the server is lost, and there will be another attempt.
    /// </summary>
    public event EventHandler<ClosedEventArgs>? Reconnecting;

    /// <summary>A line of chat, or a toast.</summary>
    public event EventHandler<NodeEventArgs>? Chat;

    /// <summary>Whether <see cref="Ready"/> has come, and the connection has not been lost since.</summary>
    public bool IsReady { get; private set; }

    /// <summary>Starts connecting. If that throws, start again with a new client.</summary>
    public void Join(ClientOptions options)
    {
        using NodeHandle.Call call = Enter();
        IntPtr info;
        call.Check(Api.Join(call.Node, NativeValues.Write(options.Values), &info));
        Key = NativeValues.Take(info)["key"].AsString();
    }

    /// <summary>Sends a request, named "message" or "mod.message".</summary>
    /// <returns>The reply, which is a table or true. A denial is a <see cref="DeniedException"/>.</returns>
    public Task<Value> RequestAsync(string name, Table? fields = null)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(name);
        ulong token;
        call.Check(Api.Request(call.Node, text.Bytes, NativeValues.Write(fields), &token));
        return Await(token);
    }

    /// <summary>Presses or releases a hold, which is answered like a request.</summary>
    public Task<Value> HoldAsync(string name, Table? fields, bool down)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(name);
        ulong token;
        call.Check(Api.Hold(call.Node, text.Bytes, NativeValues.Write(fields), down ? 1 : 0, &token));
        return Await(token);
    }

    /// <summary>Sends an input, which gets no answer.</summary>
    public void Input(string name, Table? fields = null)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(name);
        call.Check(Api.Input(call.Node, text.Bytes, NativeValues.Write(fields)));
    }

    /// <summary>
    /// How many of this predicted input to send now, so that there is one for each tick. Ask after each update.
    /// </summary>
    public int InputsDue(string name)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(name);
        ulong count;
        call.Check(Api.InputsDue(call.Node, text.Bytes, &count));
        return (int)count;
    }

    /// <summary>Sends a line of chat, or a /command.</summary>
    public void Say(string line)
    {
        using NodeHandle.Call call = Enter();
        using var text = new CText(line);
        call.Check(Api.Say(call.Node, text.Bytes));
    }

    private protected override void DispatchOwn(string type, Value data)
    {
        if (type is "ready" or "closed" or "reconnecting") IsReady = type == "ready";
        if (type == "answer") Complete(data);
        else if (type == "ready") Ready?.Invoke(this, new(data));
        else if (type == "closed") Closed?.Invoke(this, new(data));
        else if (type == "reconnecting") Reconnecting?.Invoke(this, new(data));
        else if (type is "chat" or "toast") Chat?.Invoke(this, new(data));
    }

    private protected override void OnDisposed()
    {
        TaskCompletionSource<Value>[] unanswered = answers.Values.ToArray();
        answers.Clear();
        IsReady = false;
        foreach (TaskCompletionSource<Value> answer in unanswered) answer.SetCanceled();
    }

    /// <summary>Its continuations run at once, on the thread that updates, and so may use the node.</summary>
    private Task<Value> Await(ulong token) => (answers[token] = new TaskCompletionSource<Value>()).Task;

    private void Complete(Value data)
    {
        if (!answers.Remove((ulong)data["token"].AsLong(), out TaskCompletionSource<Value>? answer)) return;
        if (data["denial"].IsNil) answer.SetResult(data["reply"]);
        else answer.SetException(new DeniedException(data["denial"]));
    }
}
