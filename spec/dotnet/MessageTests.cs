using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Moonwire;

internal static class MessageTests
{
    public static void AwaitContinuesOnTheThreadThatUpdates(Game game)
    {
        async Task<long> PushTwice()
        {
            int thread = Environment.CurrentManagedThreadId;
            await game.Client.RequestAsync("push", new Table { ["crate"] = game.Crate });
            Assert.Equal(thread, Environment.CurrentManagedThreadId);
            Assert.Equal(11, game.Client.Read(game.Crate, "mass").AsLong());
            return (await game.Client.RequestAsync("depot.push",
                new Table { ["crate"] = game.Crate }))["mass"].AsLong();
        }
        Assert.Equal(12, game.Await(PushTwice()));
    }

    public static void ADenialIsAnExceptionWithItsReason(Game game) =>
        Assert.Equal("busy",
            Assert.Throws<DeniedException>("Not now.", () =>
            game.Await(game.Client.HoldAsync("lean", null, true))).Reason);

    public static void AnUnansweredRequestEndsWithTheConnectionOrTheClient(Game game)
    {
        string? reason = null;
        game.Client.Closed += (_, closed) => reason = closed.Reason;
        game.Server.Ctl("kick Zoë");
        Assert.Equal("offline",
            Assert.Throws<DeniedException>("", () => game.Await(game.Client.RequestAsync("echo"))).Reason);
        Assert.Equal(("kicked", false), (reason, game.Client.IsReady));
        Task unanswered = game.Client.RequestAsync("echo");
        game.Client.Dispose();
        Assert.Equal(true, unanswered.IsCanceled);
    }

    public static void ARefusalHasTheLibrarysMessage(Game game)
    {
        Assert.Throws<MoonwireException>("did you mean \"push\"", () => game.Client.RequestAsync("psuh"));
        Assert.Throws<NotFoundException>("#999", () => game.Client.Read(new EntityId(999)));
        Assert.Throws<MoonwireException>("no mod \"nope\"", () => game.Server.Reload("nope"));
        Assert.Throws<ArgumentException>("character 0", () => game.Client.Say("a\0b"));
        using var other = new Client();
        Assert.Throws<MoonwireException>("did you mean \"address\"", () =>
            other.Join(new ClientOptions { ["adress"] = "x" }));
    }

    public static void EveryKindOfValueComesBackAsItWent(Game game)
    {
        PlayerId me = game.Client.Players().Single(player => player.IsMe && player.Name == "Zoë").Id;
        var sent = new Table
        {
            List = { long.MinValue, 0.1, "", "月\0", new byte[] { 255, 0 }, false, game.Crate, me },
            ["inner"] = new Table { ["at"] = new System.Numerics.Vector3(1, 2, 3) },
        };
        Value back = game.Await(game.Client.RequestAsync("echo", new Table { ["data"] = sent }))["data"];
        Assert.Equal(string.Join("|", sent.List.Select(item => (item.Kind, item))),
            string.Join("|", back.Items.Select(item => (item.Kind, item))));
        Assert.Equal("FF-00", BitConverter.ToString(back.Items[4].AsBytes()));
        Assert.Equal(new System.Numerics.Vector3(1, 2, 3), back["inner"]["at"].AsVector3());
        Assert.Equal((0L, ""), (back["absent"]["deeper"].AsLong(), back.Items[0].AsString()));
    }

    public static void ATableThatHoldsItselfIsRefused(Game game)
    {
        var loop = new Table();
        loop["again"] = loop;
        Assert.Throws<MoonwireException>("32 deep", () => game.Server.Emit("shout", loop));
    }

    public static void AHandlerThatThrowsLosesNoOtherEvent(Game game)
    {
        var heard = new List<string>();
        game.Client.Chat += (_, line) =>
            heard.Add(line.Text != "one" ? line.Text : throw new FormatException("in the handler"));
        game.Server.Emit("shout", "one");
        game.Server.Emit("shout", "two");
        Assert.Throws<FormatException>("in the handler", () => game.Step(10));
        game.Step();
        Assert.Equal("two", heard.Single());
    }

    public static void VoiceGoesFromOneClientToAnother(Game game)
    {
        var ben = new Client();
        game.Others.Add(ben);
        ben.Join(new ClientOptions { Name = "Ben" });
        game.Server.Pair(ben);
        game.Until(() => ben.IsReady);
        short[] spoken =
            Enumerable.Range(0, 768).Select(index => (short)(index % 128 < 64 ? 8000 : -8000)).ToArray(), heard =
            new short[768];
        game.Until(() =>
        {
            game.Client.Speak(spoken);
            ben.Hear(heard);
            return heard.Max() > 4000;
        });
    }

    public static void AClientReconnectsByItself(Game game)
    {
        var options =
            new ServerOptions { Mods = "mods", Listen = "127.0.0.1:0", Secret = Node.NewSecret(), ["budget"] = 10000 };
        var (first, second, ben, events) = (new Server(), new Server(), new Client(), new List<string>());
        game.Others.AddRange(new Node[] { first, second, ben });
        first.Start(options);
        ben.Ready += (_, ready) => events.Add(ready.Type);
        ben.Reconnecting += (_, lost) => events.Add(lost.Reason);
        ben.Join(new ClientOptions { Address = first.Address, Reconnect = true });
        game.Until(() => ben.IsReady);
        game.Others.Remove(first);
        first.Dispose();
        options.Listen = first.Address;
        second.Start(options);
        game.Until(() => events.Count == 3);
        Assert.Equal("ready reset ready", string.Join(" ", events));
    }
}
