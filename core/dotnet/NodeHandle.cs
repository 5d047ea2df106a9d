using System;
using System.Runtime.InteropServices;
using System.Threading;

namespace Moonwire;

/// <summary>Owns an mw_node. Disposing it during a call, as from an event, takes effect when that call is over.</summary>
internal sealed unsafe class NodeHandle : SafeHandle
{
    private int thread, depth;

    public NodeHandle() : base(IntPtr.Zero, ownsHandle: true)
    {
        SetHandle(Api.Create());
        if (IsInvalid) throw new MoonwireException("not enough memory for a node");
    }

    public GameFunctions Functions { get; } = new();

    public override bool IsInvalid => handle == IntPtr.Zero;

    /// <summary>Begins a call. A node has no lock, so a second thread is refused before it can corrupt it.</summary>
    public Call Enter()
    {
        int own = Environment.CurrentManagedThreadId, other = Interlocked.CompareExchange(ref thread, own, 0);
        if (other != 0 && other != own)
            throw new InvalidOperationException("another thread is using this node; call it only from the game's loop");
        bool isAdded = false;
        try
        {
            DangerousAddRef(ref isAdded);
        }
        finally
        {
            if (isAdded) depth++;
            else if (depth == 0) Volatile.Write(ref thread, 0);
        }
        return new Call(this);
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
        private readonly GameFunctions? outer;

        public Call(NodeHandle held)
        {
            this.held = held;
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
            if (--held.depth == 0) Volatile.Write(ref held.thread, 0);
            held.DangerousRelease();
        }
    }
}
