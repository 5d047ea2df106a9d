using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Moonwire;

/// <summary>Loads the native library, at its first use.</summary>
internal static unsafe class Native
{
    private const uint ApiVersion = 2;

    private static Api* table;

    public static Api* Api => table != null ? table : table = Load();

    [DllImport("moonwire", EntryPoint = "mw_get_api", CallingConvention = CallingConvention.Cdecl)]
    private static extern IntPtr GetApi(uint version);

    private static Api* Load()
    {
        var found = (Api*)GetApi(ApiVersion);
        if (found != null && found->Size >= sizeof(Api)) return found;
        throw new MoonwireException("the native library is older than this binding; use the one from its package");
    }

    public static string ReadText(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text) ?? "";
}

/// <summary>A string as C takes it, for the length of a call. It makes no garbage.</summary>
internal readonly unsafe ref struct CText
{
    public readonly byte* Bytes;

    public CText(string? text)
    {
        Bytes = null;
        if (text == null) return;
        if (text.Contains('\0')) throw new ArgumentException("a name or a line cannot hold the character 0", nameof(text));
        int size = Encoding.UTF8.GetByteCount(text);
        Bytes = (byte*)Marshal.AllocHGlobal(size + 1);
        fixed (char* characters = text) Bytes[Encoding.UTF8.GetBytes(characters, text.Length, Bytes, size)] = 0;
    }

    public void Dispose() => Marshal.FreeHGlobal((IntPtr)Bytes);
}
