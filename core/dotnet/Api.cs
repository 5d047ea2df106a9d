using System;
using System.Runtime.InteropServices;

namespace Moonwire;

/// <summary>The mw_result of moonwire.h.</summary>
internal enum Result { Ok, NoMemory, Malformed, Failed, NotFound, Busy }

/// <summary>The mw_rows of moonwire.h.</summary>
[StructLayout(LayoutKind.Sequential)]
internal unsafe struct NativeRows
{
    public nuint Capacity, Width;
    public EntityId* Entities;
    public long* LocalIds;
    public double* Numbers;
    public nuint Count;
}

/// <summary>The mw_api of moonwire.h, member for member.</summary>
[StructLayout(LayoutKind.Sequential)]
internal readonly unsafe struct Api
{
    public readonly uint Version, Size;
    public readonly delegate* unmanaged[Cdecl]<byte*> LibraryVersion;
    public readonly delegate* unmanaged[Cdecl]<int, IntPtr> NewBool;
    public readonly delegate* unmanaged[Cdecl]<long, IntPtr> NewInt;
    public readonly delegate* unmanaged[Cdecl]<double, IntPtr> NewFloat;
    public readonly delegate* unmanaged[Cdecl]<byte*, IntPtr> NewString;
    public readonly delegate* unmanaged[Cdecl]<byte*, nuint, IntPtr> NewBytes;
    public readonly delegate* unmanaged[Cdecl]<ulong, IntPtr> NewEntity;
    public readonly delegate* unmanaged[Cdecl]<ulong, IntPtr> NewPlayer;
    public readonly delegate* unmanaged[Cdecl]<IntPtr> NewTable;
    public readonly delegate* unmanaged[Cdecl]<IntPtr> NewSecret;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr> Copy;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, void> FreeValue;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, IntPtr> Put;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr, IntPtr> Append;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ValueKind> TypeOf;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, int> ToBool;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, long> ToInt;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, double> ToFloat;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, nuint*, byte*> ToText;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ulong> ToId;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr> Get;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, nuint> Count;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, nuint, IntPtr> At;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, nuint, IntPtr> KeyAt;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, nuint, IntPtr> ValueAt;
    public readonly delegate* unmanaged[Cdecl]<IntPtr> Create;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, void> Destroy;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*> Error;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr, IntPtr*, Result> Serve;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr, IntPtr*, Result> Join;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr, ulong, Result> Pair;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr, Result> Host;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ulong, ulong> Update;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr> Poll;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, Result> Stop;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, int> IsConnected;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, void> UseWatchdog;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, void> Interrupt;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, ulong*, Result> Request;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, int, ulong*, Result> Hold;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, Result> Input;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, Result> Say;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr*, Result> Entities;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, ulong*, Result> Find;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ulong, byte*, IntPtr*, Result> Read;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, Result> Watch;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr*, Result> Players;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ulong, long, Result> Bind;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ulong, Result> Unbind;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, long, ulong*, Result> Bound;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ulong, long*, Result> LocalId;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, IntPtr*, Result> Screen;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, long, long, IntPtr, IntPtr, Result> Act;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, IntPtr, Result> RegisterFunction;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, Result> Emit;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, Result> Reload;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr*, Result> Ctl;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, short*, nuint, double, Result> Speak;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, Result> StopSpeaking;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, short*, nuint, Result> Hear;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ulong, int, Result> Mute;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, long, long, byte*, Result> Submit;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, int, Result> Key;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, long, byte*, double, double, int, Result> Pointer;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, ulong, byte*, IntPtr*, Result> Smooth;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, double> Now;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, ulong*, Result> InputsDue;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, Result> Unwatch;
    public readonly delegate* unmanaged[Cdecl]<IntPtr, byte*, byte*, int, NativeRows*, Result> ReadRows;
}
