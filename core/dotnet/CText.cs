using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Moonwire;

/// <summary>A string as C takes it, for the length of a call. It makes no garbage.</summary>
internal readonly unsafe ref struct CText
{
    public readonly byte* Bytes;

    public CText(string? text)
    {
        Bytes = null;
        if (text == null) return;
        if (text.Contains('\0'))
            throw new ArgumentException("a name or a line cannot hold the character 0", nameof(text));
        int size = Encoding.UTF8.GetByteCount(text);
        Bytes = (byte*)Marshal.AllocHGlobal(size + 1);
        fixed (char* characters = text) Bytes[Encoding.UTF8.GetBytes(characters, text.Length, Bytes, size)] = 0;
    }

    public static string Read(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text) ?? "";

    public void Dispose() => Marshal.FreeHGlobal((IntPtr)Bytes);
}
