using System;
using System.Runtime.InteropServices;

namespace Moonwire;

/// <summary>
/// Owns an mw_node. Disposing it during a call, as from an event, takes effect when that call is over.
/// </summary>
internal sealed unsafe class NodeHandle : SafeHandle
{
    private ThreadGuard guard = new();

    public NodeHandle() : base(IntPtr.Zero, ownsHandle: true)
    {
        SetHandle(Api.Create());
        if (IsInvalid) throw new MoonwireException("not enough memory for a node");
    }

    public GameFunctions Functions { get; } = new();

    public override bool IsInvalid => handle == IntPtr.Zero;

    /// <summary>Begins a call. The handle must not have been disposed.</summary>
    public Call Enter() => new(this);

    /// <summary>From now on, this and a server that it is paired with take one thread between them.</summary>
    public void ShareGuardOf(NodeHandle server)
    {
        guard = server.guard;
        guard.Members.RemoveAll(member => member.IsClosed);
        if (!guard.Members.Contains(server)) guard.Members.Add(server);
        guard.Members.Add(this);
    }

    protected override bool ReleaseHandle()
    {
        Api.Destroy(handle);
        return true;
    }

    /// <summary>One call into the node, which keeps it alive and to this thread.</summary>
    public readonly ref struct Call
    {
        private readonly NodeHandle held;
        private readonly ThreadGuard guard;
        private readonly GameFunctions? outer;

        public Call(NodeHandle held)
        {
            (this.held, guard) = (held, held.guard);
            guard.Enter();
            bool isAdded = false;
            held.DangerousAddRef(ref isAdded);
            outer = GameFunctions.Exchange(held.Functions);
        }

        public IntPtr Node => held.handle;

        /// <summary>Throws the library's message, unless the call has succeeded.</summary>
        public void Check(Result result)
        {
            if (result == Result.Ok) return;
            string message = CText.Read(Api.Error(Node));
            throw result == Result.NotFound ? new NotFoundException(message) : new MoonwireException(message);
        }

        /// <summary>Likewise, but returns false if what was asked for is not there.</summary>
        public bool Finds(Result result)
        {
            if (result != Result.NotFound) Check(result);
            return result == Result.Ok;
        }

        public void Dispose()
        {
            GameFunctions.Exchange(outer);
            held.DangerousRelease();
            guard.Exit();
        }
    }
}
