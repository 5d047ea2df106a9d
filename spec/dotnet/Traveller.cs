using System;
using System.Collections.Concurrent;
using System.Threading;
using Moonwire;

/// <summary>A player for moves_spec.lua, who says each line of standard input and prints each event.</summary>
internal static class Traveller
{
    public static int Run(string address)
    {
        var lines = new ConcurrentQueue<string>();
        new Thread(() =>
        {
            while (Console.ReadLine() is string line) lines.Enqueue(line);
        })
        { IsBackground = true }.Start();
        using var client = new Client();
        client.Received += (_, seen) =>
            Console.WriteLine($"{seen.Type} {seen.Data["name"].AsString()}{seen.Data["server"].AsString()}{seen.Text}");
        client.Watch("Crate");
        client.Join(new ClientOptions { Address = address, Reconnect = true, ["budget"] = 10000 });
        while (client.IsConnected)
        {
            Thread.Sleep(client.Update());
            if (client.IsReady && lines.TryDequeue(out string? line)) client.Say(line);
        }
        return 0;
    }
}
