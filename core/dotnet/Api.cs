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

/// <summary>The functions of moonwire.h, by their places in mw_api. The library is loaded at the first use.</summary>
/// <remarks>
/// These are not the fields of a struct, because Mono 6 cannot load a type whose fields are function pointers.
/// </remarks>
internal static unsafe class Api
{
    private const uint Version = 2;
    private const int FunctionCount = 69;

    private static IntPtr* loaded;

    private static IntPtr* Functions => loaded != null ? loaded : loaded = Load();

    public static byte* LibraryVersion() =>
        ((delegate* unmanaged[Cdecl]<byte*>)Functions[0])();

    public static IntPtr NewBool(int value) =>
        ((delegate* unmanaged[Cdecl]<int, IntPtr>)Functions[1])(value);

    public static IntPtr NewInt(long value) =>
        ((delegate* unmanaged[Cdecl]<long, IntPtr>)Functions[2])(value);

    public static IntPtr NewFloat(double value) =>
        ((delegate* unmanaged[Cdecl]<double, IntPtr>)Functions[3])(value);

    public static IntPtr NewBytes(byte* data, nuint size) =>
        ((delegate* unmanaged[Cdecl]<byte*, nuint, IntPtr>)Functions[5])(data, size);

    public static IntPtr NewEntity(ulong id) =>
        ((delegate* unmanaged[Cdecl]<ulong, IntPtr>)Functions[6])(id);

    public static IntPtr NewPlayer(ulong id) =>
        ((delegate* unmanaged[Cdecl]<ulong, IntPtr>)Functions[7])(id);

    public static IntPtr NewTable() =>
        ((delegate* unmanaged[Cdecl]<IntPtr>)Functions[8])();

    public static IntPtr NewSecret() =>
        ((delegate* unmanaged[Cdecl]<IntPtr>)Functions[9])();

    public static void FreeValue(IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, void>)Functions[11])(value);

    public static IntPtr Put(IntPtr table, byte* key, IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, IntPtr>)Functions[12])(table, key, value);

    public static IntPtr Append(IntPtr table, IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, IntPtr, IntPtr>)Functions[13])(table, value);

    public static ValueKind TypeOf(IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ValueKind>)Functions[14])(value);

    public static int ToBool(IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, int>)Functions[15])(value);

    public static long ToInt(IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, long>)Functions[16])(value);

    public static double ToFloat(IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, double>)Functions[17])(value);

    public static byte* ToText(IntPtr value, nuint* size) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, nuint*, byte*>)Functions[18])(value, size);

    public static ulong ToId(IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ulong>)Functions[19])(value);

    public static IntPtr Get(IntPtr table, byte* key) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr>)Functions[20])(table, key);

    public static nuint Count(IntPtr table) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, nuint>)Functions[21])(table);

    public static IntPtr At(IntPtr table, nuint index) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, nuint, IntPtr>)Functions[22])(table, index);

    public static IntPtr KeyAt(IntPtr table, nuint index) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, nuint, IntPtr>)Functions[23])(table, index);

    public static IntPtr ValueAt(IntPtr table, nuint index) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, nuint, IntPtr>)Functions[24])(table, index);

    public static IntPtr Create() =>
        ((delegate* unmanaged[Cdecl]<IntPtr>)Functions[25])();

    public static void Destroy(IntPtr node) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, void>)Functions[26])(node);

    public static byte* Error(IntPtr node) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*>)Functions[27])(node);

    public static Result Serve(IntPtr node, IntPtr options, IntPtr* info) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, IntPtr, IntPtr*, Result>)Functions[28])(node, options, info);

    public static Result Join(IntPtr node, IntPtr options, IntPtr* info) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, IntPtr, IntPtr*, Result>)Functions[29])(node, options, info);

    public static Result Pair(IntPtr server, IntPtr client, ulong latencyNs) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, IntPtr, ulong, Result>)Functions[30])(server, client, latencyNs);

    public static Result Host(IntPtr server, IntPtr client) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, IntPtr, Result>)Functions[31])(server, client);

    public static ulong Update(IntPtr node, ulong nowNs) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ulong, ulong>)Functions[32])(node, nowNs);

    public static IntPtr Poll(IntPtr node) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, IntPtr>)Functions[33])(node);

    public static Result Stop(IntPtr node, byte* why) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, Result>)Functions[34])(node, why);

    public static int IsConnected(IntPtr node) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, int>)Functions[35])(node);

    public static Result Request(IntPtr node, byte* name, IntPtr fields, ulong* token) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, ulong*, Result>)Functions[38])(node, name, fields, token);

    public static Result Hold(IntPtr node, byte* name, IntPtr fields, int down, ulong* token) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, int, ulong*, Result>)Functions[39])(node, name, fields,
            down, token);

    public static Result Input(IntPtr node, byte* name, IntPtr fields) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, Result>)Functions[40])(node, name, fields);

    public static Result Say(IntPtr node, byte* line) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, Result>)Functions[41])(node, line);

    public static Result Entities(IntPtr node, byte* type, IntPtr* list) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr*, Result>)Functions[42])(node, type, list);

    public static Result Find(IntPtr node, byte* type, IntPtr key, ulong* entity) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, ulong*, Result>)Functions[43])(node, type, key, entity);

    public static Result Read(IntPtr node, ulong entity, byte* field, IntPtr* value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ulong, byte*, IntPtr*, Result>)Functions[44])(node, entity, field, value);

    public static Result Watch(IntPtr node, byte* type) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, Result>)Functions[45])(node, type);

    public static Result Players(IntPtr node, IntPtr* list) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, IntPtr*, Result>)Functions[46])(node, list);

    public static Result Bind(IntPtr node, ulong entity, long localId) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ulong, long, Result>)Functions[47])(node, entity, localId);

    public static Result Unbind(IntPtr node, ulong entity) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ulong, Result>)Functions[48])(node, entity);

    public static Result Bound(IntPtr node, byte* type, long localId, ulong* entity) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, long, ulong*, Result>)Functions[49])(node, type, localId, entity);

    public static Result LocalId(IntPtr node, ulong entity, long* localId) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ulong, long*, Result>)Functions[50])(node, entity, localId);

    public static Result Screen(IntPtr node, IntPtr* screen) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, IntPtr*, Result>)Functions[51])(node, screen);

    public static Result Act(IntPtr node, long slot, long action, IntPtr first, IntPtr second) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, long, long, IntPtr, IntPtr, Result>)Functions[52])(node, slot, action,
            first, second);

    public static Result RegisterFunction(IntPtr node, byte* name, IntPtr function, IntPtr user) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, IntPtr, Result>)Functions[53])(node, name, function, user);

    public static Result Emit(IntPtr node, byte* name, IntPtr value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr, Result>)Functions[54])(node, name, value);

    public static Result Reload(IntPtr node, byte* mod) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, Result>)Functions[55])(node, mod);

    public static Result Ctl(IntPtr node, byte* line, IntPtr* answer) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, IntPtr*, Result>)Functions[56])(node, line, answer);

    public static Result Speak(IntPtr node, short* samples, nuint count, double threshold) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, short*, nuint, double, Result>)Functions[57])(node, samples, count,
            threshold);

    public static Result StopSpeaking(IntPtr node) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, Result>)Functions[58])(node);

    public static Result Hear(IntPtr node, short* samples, nuint count) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, short*, nuint, Result>)Functions[59])(node, samples, count);

    public static Result Mute(IntPtr node, ulong player, int muted) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ulong, int, Result>)Functions[60])(node, player, muted);

    public static Result Submit(IntPtr node, long slot, long action, byte* text) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, long, long, byte*, Result>)Functions[61])(node, slot, action, text);

    public static Result Key(IntPtr node, byte* key, int down) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, int, Result>)Functions[62])(node, key, down);

    public static Result Pointer(IntPtr node, long slot, byte* title, double x, double y, int pressed) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, long, byte*, double, double, int, Result>)Functions[63])(node, slot,
            title, x, y, pressed);

    public static Result Smooth(IntPtr node, ulong entity, byte* field, IntPtr* value) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, ulong, byte*, IntPtr*, Result>)Functions[64])(node, entity, field, value);

    public static double Now(IntPtr node) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, double>)Functions[65])(node);

    public static Result InputsDue(IntPtr node, byte* name, ulong* count) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, ulong*, Result>)Functions[66])(node, name, count);

    public static Result Unwatch(IntPtr node, byte* type) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, Result>)Functions[67])(node, type);

    public static Result ReadRows(IntPtr node, byte* type, byte* fields, int smooth, NativeRows* rows) =>
        ((delegate* unmanaged[Cdecl]<IntPtr, byte*, byte*, int, NativeRows*, Result>)Functions[68])(node, type, fields,
            smooth, rows);

    [DllImport("moonwire", EntryPoint = "mw_get_api", CallingConvention = CallingConvention.Cdecl)]
    private static extern uint* GetApi(uint version);

    /// <summary>The table starts with its version and its size in bytes.</summary>
    private static IntPtr* Load()
    {
        uint* table = GetApi(Version);
        if (table != null && table[1] >= 2 * sizeof(uint) + FunctionCount * sizeof(IntPtr)) return (IntPtr*)(table + 2);
        throw new MoonwireException("the native library is older than this binding; use the one from its package");
    }
}
