using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Threading;
using System.Threading.Tasks;
using Moonwire;

/// <summary>
/// Runs each public method of each class whose name ends in "Tests". It needs no framework, so that Mono runs it too.
/// </summary>
internal static class Runner
{
    private static int Main(string[] arguments)
    {
        if (arguments.Length > 0) return Traveller.Run(arguments[0]);
        int passed = 0, failed = 0;
        foreach (Type type in typeof(Runner).Assembly.GetTypes().Where(type =>
            type.Name.EndsWith("Tests", StringComparison.Ordinal)))
        {
            foreach (MethodInfo test in type.GetMethods(BindingFlags.Public | BindingFlags.Static))
            {
                using var game = new Game();
                try
                {
                    test.Invoke(null, new object[] { game });
                    passed++;
                }
                catch (TargetInvocationException failure)
                {
                    Console.WriteLine($"FAILED {type.Name}.{test.Name}: {failure.InnerException}");
                    failed++;
                }
            }
        }
        Console.WriteLine($"{passed} passed, {failed} failed");
        return failed == 0 && passed > 0 ? 0 : 1;
    }
}

internal static class Assert
{
    public static void Equal<T>(T expected, T actual)
    {
        if (!EqualityComparer<T>.Default.Equals(expected, actual))
            throw new InvalidOperationException($"expected {expected}, and got {actual}");
    }

    public static void Says(string part, string text)
    {
        if (!text.Contains(part)) throw new InvalidOperationException($"\"{text}\" does not say \"{part}\"");
    }

    public static T Throws<T>(string part, Action action) where T : Exception
    {
        try
        {
            action();
        }
        catch (T thrown)
        {
            Says(part, thrown.Message);
            return thrown;
        }
        throw new InvalidOperationException($"no {typeof(T).Name} was thrown");
    }
}

/// <summary>A server and the player who hosts it, on a virtual clock.</summary>
internal sealed class Game : IDisposable
{
    private TimeSpan now;

    public Game()
    {
        Server.Start(new ServerOptions { Mods = "mods", ["budget"] = 10000 });
        Client.Join(new ClientOptions { Name = "Zoë", ["budget"] = 10000 });
        Server.Host(Client);
        Until(() => Client.IsReady);
    }

    public Server Server { get; } = new Server();

    public Client Client { get; } = new Client();

    public List<Node> Others { get; } = new List<Node>();

    public EntityId Crate => Client.Find("Crate", "a")!.Value;

    public void Step(int frames = 1)
    {
        for (int frame = 0; frame < frames; frame++)
        {
            now += TimeSpan.FromMilliseconds(16);
            Server.Update(now);
            Client.Update(now);
            for (int index = 0; index < Others.Count; index++) Others[index].Update(now);
        }
    }

    public void Until(Func<bool> isDone)
    {
        for (int frame = 0; !isDone(); frame++, Thread.Sleep(1))
        {
            if (frame == 20000) throw new TimeoutException();
            Step();
        }
    }

    public void Await(Task task)
    {
        Until(() => task.IsCompleted);
        task.GetAwaiter().GetResult();
    }

    public T Await<T>(Task<T> task)
    {
        Await((Task)task);
        return task.Result;
    }

    public void Eval(string code) => Server.Ctl("eval depot " + code);

    public void Dispose()
    {
        foreach (Node node in Others.Append(Client).Append(Server)) node.Dispose();
    }
}
