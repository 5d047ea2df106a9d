using System;
using System.Runtime.InteropServices;

namespace Moonwire;

// Sound is mono. The game owns the devices, and feeds them from its loop, never from an audio callback.
public sealed unsafe partial class Client
{
    /// <summary>The samples in a second of sound.</summary>
    public const int VoiceRate = 48000;

    /// <summary>
    /// Takes the microphone's samples as they come. Call it only while the player has opened their microphone.
    /// </summary>
    /// <param name="samples">Any number of them.</param>
    /// <param name="threshold">
    /// For voice activation, from 0 to 1: 0.01 suits a quiet room, and 0 sends everything.
    /// </param>
    public void Speak(ReadOnlySpan<short> samples, double threshold = 0)
    {
        using NodeHandle.Call call = Enter();
        fixed (short* first = &MemoryMarshal.GetReference(samples))
            call.Check(Api.Speak(call.Node, first, (nuint)samples.Length, threshold));
    }

    /// <summary>The player has closed their microphone.</summary>
    public void StopSpeaking()
    {
        using NodeHandle.Call call = Enter();
        call.Check(Api.StopSpeaking(call.Node));
    }

    /// <summary>
    /// Fills the samples with what to play next. Ask at the pace of playing, even while nobody speaks.
    /// </summary>
    public void Hear(Span<short> samples)
    {
        using NodeHandle.Call call = Enter();
        fixed (short* first = samples) call.Check(Api.Hear(call.Node, first, (nuint)samples.Length));
    }

    /// <summary>Mutes a player for this client, or undoes that. No script can undo it.</summary>
    public void Mute(PlayerId player, bool muted = true)
    {
        using NodeHandle.Call call = Enter();
        call.Check(Api.Mute(call.Node, player.Number, muted ? 1 : 0));
    }
}
