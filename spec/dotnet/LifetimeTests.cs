using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using Moonwire;

internal static class LifetimeTests
{
    private static Value Call(Game game, string name) =>
        game.Await(game.Client.RequestAsync("call", new Table { ["name"] = name }))["result"];

    public static void AFunctionOutlivesCollectionsAndCanReadItsNode(Game game)
    {
        game.Server.Register("weigh", arguments =>
            $"{arguments[1]} {game.Server.Read(arguments[0].AsEntity()!.Value, "mass")}");
        GC.Collect();
        GC.WaitForPendingFinalizers();
        Assert.Equal("größe 10", Call(game, "weigh").AsString());
        game.Server.Register("weigh", _ => 2);
        Assert.Equal(2, Call(game, "weigh").AsLong());
        game.Server.Register("weigh", null);
        Assert.Says("nil value", Call(game, "weigh").AsString());
    }

    public static void NoExceptionCrossesIntoCAndOnlyARefusalReachesTheMod(Game game)
    {
        var logged = new List<string>();
        game.Server.Logged += (_, line) => logged.Add(line.Text);
        game.Server.Register("crash", _ => throw new System.IO.IOException("a private path"));
        game.Server.Register("refuse", _ => throw new MoonwireException("too heavy"));
        game.Server.Register("nest", _ => game.Server.Ctl("status"));
        Assert.Equal(false, Call(game, "crash").AsString().Contains("private"));
        Assert.Says("a private path", logged.Single(line => line.Contains("mw.game.crash threw")));
        Assert.Says("mw.game.refuse failed: too heavy", Call(game, "refuse").AsString());
        Assert.Says("may only read", Call(game, "nest").AsString());
    }

    public static void ANodeCanBeDisposedFromItsOwnFunction(Game game)
    {
        game.Server.Register("quit", _ =>
        {
            game.Server.Dispose();
            return "still here";
        });
        Assert.Says("still here", game.Server.Ctl("eval depot mw.game.quit()")["text"].AsString());
        Assert.Throws<ObjectDisposedException>("Server", () => game.Server.Update());
    }

    public static void ASecondThreadIsRefusedEvenAtAPairedNode(Game game)
    {
        Exception? seen = null;
        game.Server.Register("meddle", _ =>
        {
            var other = new Thread(() => seen = Assert.Throws<Exception>("", () => game.Client.Players()));
            other.Start();
            other.Join();
            return default;
        });
        Call(game, "meddle");
        Assert.Says("another thread is using this node", seen!.Message);
    }

    public static void ANodeThatIsDroppedFreesItsPort(Game game)
    {
        string? address = null;
        var starter = new Thread(() => // whose stack goes with it, since Mono scans stacks conservatively
        {
            var dropped = new Server();
            dropped.Register("itself", _ => dropped.Now);
            dropped.Start(new ServerOptions { Mods = "mods", Listen = "127.0.0.1:0" });
            address = dropped.Address;
        });
        starter.Start();
        starter.Join();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        game.Others.Add(new Server());
        ((Server)game.Others[0]).Start(new ServerOptions { Mods = "mods", Listen = address });
    }

    public static void ARunawayScriptIsStopped(Game game)
    {
        var server = new Server();
        game.Others.Add(server);
        server.Start(new ServerOptions { Mods = "mods", ["budget"] = 100 });
        Assert.Throws<MoonwireException>("ran over its time budget", () => server.Ctl("eval depot while true do end"));
    }
}
