// A game that hosts a server and plays on it. It gives each tree one of its own object numbers, picks them by those
// numbers, and changes a rule while it runs. ../../guide/csharp.md says how to run it.
using Mods.Orchard; // from: moonwire types mods --csharp Schema.cs
using Moonwire;

// It edits a rule, so it plays on a copy of its mod.
DirectoryInfo mods = Directory.CreateTempSubdirectory();
string copy = mods.CreateSubdirectory("orchard").FullName;
foreach (string file in Directory.GetFiles("mods/orchard")) File.Copy(file, Path.Combine(copy, Path.GetFileName(file)));

using var server = new Server();
using var client = new Client();
server.Logged += (_, line) => Console.WriteLine($"[{line.Level}] {line.Text}");
server.Start(new ServerOptions { Mods = mods.FullName });

long nextObject = 100;
client.Watch(Tree.TypeName);
client.Spawned += (_, tree) => client.Bind(tree.Entity, nextObject++);
client.Join(new ClientOptions { Name = "Ada" });
server.Host(client);

// The game's loop. Events are raised, and awaited requests go on, inside Update.
Task? playing = null;
client.Ready += (_, _) => playing = Play();
client.Closed += (_, closed) => playing = Task.FromException(new IOException(closed.Text));
while (playing is not { IsCompleted: true })
{
    server.Update();
    client.Update();
    Thread.Sleep(16);
}
mods.Delete(recursive: true);
await playing;

async Task Play()
{
    var rows = new Rows(client, Tree.TypeName, "at apples", width: 3);
    rows.Read();
    for (int row = 0; row < rows.Count; row++)
        Console.WriteLine($"object {rows.LocalIds[row]} is at {rows[row][0]}, {rows[row][1]} with {rows[row][2]} apples");

    await Pick(100);
    await Pick(100);
    string rules = Path.Combine(copy, "server.lua");
    File.WriteAllText(rules, File.ReadAllText(rules).Replace("PER_PICK = 2", "PER_PICK = 1"));
    server.Reload("orchard");
    await Pick(100);
}

async Task Pick(long gameObject)
{
    try
    {
        PickReply reply = await new PickRequest { Tree = Tree.Bound(client, gameObject) }.SendAsync(client);
        Console.WriteLine($"picked {reply.Apples} from object {gameObject}");
    }
    catch (DeniedException denial)
    {
        Console.WriteLine($"denied: {denial.Message}");
    }
}
