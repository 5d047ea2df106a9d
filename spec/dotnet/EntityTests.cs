using System;
using System.Collections.Generic;
using System.Linq;
using System.Numerics;
using Mods.Depot;
using Moonwire;

internal static class EntityTests
{
    public static void WatchingBindingAndUnwatching(Game game)
    {
        var story = new List<string>();
        game.Client.Spawned += (_, seen) => game.Client.Bind(seen.Entity, seen.Fields["mass"].AsLong());
        game.Client.Changed += (_, seen) => story.Add($"{seen.LocalId} {seen.Changed.Single()}");
        game.Client.Despawned += (_, seen) => story.Add($"{seen.LocalId} gone");
        game.Client.Watch("Crate");
        game.Eval("mw.entity('Crate'):spawn({ mass = 7 }, 'b')");
        game.Step(5);
        Assert.Equal(game.Crate, game.Client.Bound("Crate", 10));
        Assert.Equal((null, null), (game.Client.Bound("Crate", 11), game.Client.Find("Crate", 5)));
        game.Eval("local Crate = mw.entity 'Crate'; Crate:get('a').fragile = true; Crate:get('b'):despawn()");
        game.Step(5);
        game.Client.Unwatch("Crate");
        game.Eval("mw.entity('Crate'):get('a').mass = 1");
        game.Step(5);
        Assert.Equal("7 gone, 10 fragile", string.Join(", ", story));
    }

    public static void ReadingPositionsInEachFrameMakesNoGarbage(Game game)
    {
        game.Eval("local Crate = mw.entity 'Crate'; for n = 2, 1000 do Crate:spawn { at = { x = n, y = 0 } } end");
        game.Eval("local _ = mw.every(0.05, function() for crate in mw.entity('Crate'):each() do mw.add(crate, 'at', 0, 0.1) end end)");
        var rows = new Rows(game.Client, Crate.TypeName, "at heading", 3);
        var first = new Crate(game.Client, game.Crate);
        double sum = 0;
        void Frames(int count)
        {
            for (int frame = 0; frame < count; frame++)
            {
                game.Step();
                rows.Read(smooth: true);
                sum = first.SmoothAt.X + first.Mass;
                for (int row = 0; row < rows.Count; row++) sum += rows[row][0];
            }
        }
        Frames(100);
        long before = GC.GetAllocatedBytesForCurrentThread();
        double startY = rows[0][1];
        Frames(200);
        Assert.Equal(0, GC.GetAllocatedBytesForCurrentThread() - before);
        Assert.Equal((1000, 11 + 500500.0, true), (rows.Count, sum, rows[0][1] > startY));
        GC.KeepAlive(new byte[100000]);
        Assert.Equal(true, GC.GetAllocatedBytesForCurrentThread() > before); // so the count does count
    }

    public static void GeneratedMessagesAndEntitiesMatchTheSchema(Game game)
    {
        Crate crate = Crate.Find(game.Client, "a")!.Value;
        Assert.Equal((null, 7), (crate.Price, Crate.Find(game.Server, "a")!.Value.Price));
        Assert.Equal(11, game.Await(new PushRequest { Crate = crate }.SendAsync(game.Client)).Mass);
        PushReply reply = game.Await(new PushRequest { Crate = crate, ByKg = 4 }.SendAsync(game.Client));
        Assert.Equal((15L, crate.Id), (crate.Mass, reply.Crate!.Value.Id));

        var size = new BuildRequestSize { Width = 1.5, Tags = new[] { "tall" } };
        game.Await(new BuildRequest
        {
            Kind = BuildRequestKind.RustySteel,
            Stock = new Crate?[] { crate },
            Size =
            size
        }.SendAsync(game.Client));
        Shelf shelf = Shelf.All(game.Client).Single();
        Assert.Equal((ShelfKind.RustySteel, 15L, 1.5, "tall"),
            (shelf.Kind, shelf.Stock.Single()!.Value.Mass, shelf.Size.Width, shelf.Size.Tags.Single()));
        Assert.Equal((null, game.Client.Players().Single().Id, true), (shelf.Label, shelf.Owner, shelf.Notes.IsNil));

        new AimInput { At = new Vector2(3, 4) }.Send(game.Client);
        game.Until(() => crate.At == new Vector2(3, 4));
        Assert.Throws<DeniedException>("Not now.", () => game.Await(new LeanHold().SendAsync(game.Client, down: true)));
        Assert.Equal(1, game.Await(new Mods.OddNames.GoRequest().SendAsync(game.Client)).Data);
    }
}
