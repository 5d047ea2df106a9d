using System;
using System.Collections.Generic;
using System.Threading;

namespace Moonwire;

/// <summary>
/// Keeps a second thread out of a node, which has no lock. Nodes that are paired in memory share one guard.
/// </summary>
internal sealed class ThreadGuard
{
    private int thread, depth;

    /// <summary>
    /// The nodes that share it. They keep each other alive, or the finalizer's thread could destroy one that the game
    /// has dropped while the game was using the other.
    /// </summary>
    public List<NodeHandle> Members { get; } = new();

    public void Enter()
    {
        int own = Environment.CurrentManagedThreadId, other = Interlocked.CompareExchange(ref thread, own, 0);
        if (other != 0 && other != own)
            throw new InvalidOperationException("another thread is using this node; call it only from the game's loop");
        depth++;
    }

    public void Exit()
    {
        if (--depth == 0) Volatile.Write(ref thread, 0);
    }
}
