-- A player's store.db as format 2 wrote it, with mods/town. Every later version must open it; never change it.
PRAGMA application_id = 1297564738;
PRAGMA user_version = 2;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE accounts (id INTEGER PRIMARY KEY, key TEXT NOT NULL, name TEXT NOT NULL, roles TEXT NOT NULL);
CREATE TABLE entities (save TEXT, id INTEGER, type TEXT NOT NULL, version INTEGER NOT NULL,
    key BLOB NOT NULL, fields BLOB NOT NULL, PRIMARY KEY (save, id));
CREATE TABLE store (save TEXT, mod TEXT, key BLOB, value BLOB NOT NULL, PRIMARY KEY (save, mod, key));
INSERT INTO store VALUES('','town@9e319ede8d12adb75240b6106d54db63ac0ffab3dc68002cda7f263f4bac9d32',X'0506766973697473',X'0302');
CREATE TABLE saves (name TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE bans (target TEXT PRIMARY KEY, name TEXT NOT NULL, reason TEXT NOT NULL, by TEXT NOT NULL,
    ends INTEGER NOT NULL);
CREATE TABLE allowed (key TEXT PRIMARY KEY);
CREATE INDEX entities_by_type ON entities (save, type, id);
COMMIT;
