using System.Collections.Generic;

namespace Moonwire;

/// <summary>
/// How a node starts. The usual options have properties, and any other is set by its name in the reference.
/// </summary>
public abstract class NodeOptions
{
    /// <summary>The server's name, or the player's.</summary>
    public string? Name { get => Text("name"); set => this["name"] = value; }

    /// <summary>
    /// The key from <see cref="Node.NewSecret"/>. Store it; without it the node has a new identity each time.
    /// </summary>
    public string? Secret { get => Text("secret"); set => this["secret"] = value; }

    /// <summary>
    /// The file for the saved world, or for a client's <c>mw.store</c>. Without it nothing outlives the node.
    /// </summary>
    public string? Database { get => Text("database"); set => this["database"] = value; }

    /// <summary>A folder of mods.</summary>
    public string? Mods { get => Text("mods"); set => this["mods"] = value; }

    /// <summary>The server's password.</summary>
    public string? Password { get => Text("password"); set => this["password"] = value; }

    internal Table Values { get; } = new();

    /// <summary>Any option, such as <c>["tick"] = 60</c>.</summary>
    public Value this[string option] { get => Values[option]; set => Values[option] = value; }

    private protected string? Text(string option) => this[option].IsNil ? null : this[option].AsString();
}

/// <summary>How a server starts.</summary>
public sealed class ServerOptions : NodeOptions
{
    /// <summary>The mods to run. By default, all in the folder.</summary>
    public IReadOnlyList<string> Load
    {
        get => this["load"].AsList(name => name.AsString());
        set => this["load"] = Value.List(value, name => name);
    }

    /// <summary>HOST:PORT. Without it, or a relay, only clients in this process can join.</summary>
    public string? Listen { get => Text("listen"); set => this["listen"] = value; }

    /// <summary>A relay through which players can join from behind a router.</summary>
    public string? Relay { get => Text("relay"); set => this["relay"] = value; }
}

/// <summary>How a client joins.</summary>
public sealed class ClientOptions : NodeOptions
{
    /// <summary>
    /// HOST:PORT or an invite. Without it, use <see cref="Server.Host"/> or <see cref="Server.Pair"/>.
    /// </summary>
    public string? Address { get => Text("address"); set => this["address"] = value; }

    /// <summary>Refuses a server with any other key.</summary>
    public string? ServerKey { get => Text("server_key"); set => this["server_key"] = value; }

    /// <summary>A folder for downloaded mods.</summary>
    public string? Cache { get => Text("cache"); set => this["cache"] = value; }

    /// <summary>Gets back in after the server is lost, and follows a fleet's moves.</summary>
    public bool Reconnect { get => this["reconnect"].AsBool(); set => this["reconnect"] = value; }
}
