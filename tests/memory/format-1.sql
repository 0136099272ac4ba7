-- A chat history in format 1. Every later release must open it, so this file never changes.
BEGIN TRANSACTION;
CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        user TEXT NOT NULL,  -- empty where there is none
        session TEXT NOT NULL,
        created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
        message TEXT NOT NULL  -- JSON: role, text, and any tool calls and provider's data
    );
INSERT INTO "messages" VALUES(1,'mei','abc','2026-12-25T14:42:39Z','{"role": "user", "text": "Na\u00efve \ud83d\udc08\u2028?"}');
INSERT INTO "messages" VALUES(2,'mei','abc','2026-12-25T14:42:39Z','{"role": "assistant", "text": "", "tool_calls": [{"name": "find", "arguments": {"n": [1]}, "id": "t1"}], "provider_data": {"x": {"s": "1"}}}');
INSERT INTO "messages" VALUES(3,'mei','abc','2026-12-25T14:42:39Z','{"role": "tool", "text": "Found.", "tool_call_id": "t1"}');
INSERT INTO "messages" VALUES(4,'mei','abc','2026-12-25T14:42:39Z','{"role": "assistant", "text": "Yes."}');
CREATE INDEX messages_by_session ON messages (user, session, id);
COMMIT;
PRAGMA application_id = 1918986088;
PRAGMA user_version = 1;
