-- An index and a chat history in format 1, from pg_dump.
-- Every later release must open them, so this file never changes.
CREATE SCHEMA frozen;
CREATE TABLE frozen.backlog (
    chunk bigint NOT NULL,
    tokens integer NOT NULL
);
CREATE TABLE frozen.chunks (
    id bigint NOT NULL,
    document bigint NOT NULL,
    start integer NOT NULL,
    stop integer NOT NULL,
    page integer,
    tokens integer NOT NULL,
    key bytea NOT NULL,
    location text NOT NULL,
    context text NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY frozen.chunks ALTER COLUMN location SET STATISTICS 0;
ALTER TABLE ONLY frozen.chunks ALTER COLUMN context SET STATISTICS 0;
ALTER TABLE ONLY frozen.chunks ALTER COLUMN text SET STATISTICS 0;
ALTER TABLE frozen.chunks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen.chunks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE frozen.documents (
    id bigint NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    entry text NOT NULL,
    fields jsonb NOT NULL,
    warned boolean NOT NULL
);
ALTER TABLE ONLY frozen.documents ALTER COLUMN entry SET STATISTICS 0;
ALTER TABLE frozen.documents ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen.documents_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE frozen.messages (
    id bigint NOT NULL,
    "user" text NOT NULL COLLATE pg_catalog."C",
    session text NOT NULL COLLATE pg_catalog."C",
    created timestamp with time zone DEFAULT now() NOT NULL,
    message text NOT NULL
);
ALTER TABLE frozen.messages ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen.messages_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE frozen.postings (
    term bigint NOT NULL,
    chunk bigint NOT NULL,
    count integer NOT NULL,
    length integer NOT NULL
);
CREATE TABLE frozen.ragkit_history (
    format integer NOT NULL
);
CREATE TABLE frozen.ragkit_index (
    format integer NOT NULL,
    keywords integer DEFAULT 0 NOT NULL
);
CREATE TABLE frozen.released_keys (
    key bytea NOT NULL
);
CREATE TABLE frozen.settings (
    name text NOT NULL,
    value text NOT NULL
);
CREATE TABLE frozen.texts (
    document bigint NOT NULL,
    spans text NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY frozen.texts ALTER COLUMN spans SET STATISTICS 0;
ALTER TABLE ONLY frozen.texts ALTER COLUMN text SET STATISTICS 0;
CREATE TABLE frozen.totals (
    language text NOT NULL,
    documents bigint NOT NULL,
    chunks bigint NOT NULL,
    words bigint NOT NULL,
    headings bigint NOT NULL
);
CREATE TABLE frozen.unread (
    source text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL
);
CREATE TABLE frozen.vectors (
    key bytea NOT NULL,
    vector public.vector NOT NULL
);
ALTER TABLE ONLY frozen.vectors ALTER COLUMN vector SET STORAGE MAIN;
INSERT INTO frozen.backlog VALUES
	(5, 1);
INSERT INTO frozen.chunks OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 0, 37, NULL, 13, '\x80bd8e7ccea3627ce81b72976a948991', 'Fees > Late', 'Fees > Late', '# Fees

## Late

Café 🐈 fees are 5 €.'),
	(2, 2, 0, 21, 1, 5, '\x37c3304ae1bc303eef4dceae5145545d', 'p. 1', 'untitled', 'Holidays are 25 days.'),
	(3, 2, 23, 50, 2, 6, '\xf0f87a39472d9b9b484403bb0064b99b', 'p. 2', 'untitled', 'Parental leave is 20 weeks.'),
	(4, 3, 0, 19, NULL, 5, '\x300ee1f871d53eb5241bc7837bb419a7', '', '', 'Rent is due in May.'),
	(5, 4, 0, 7, NULL, 1, '\x287b3ba1c80766363902e98c5d9b7541', '', '', '保修期为两年。');
INSERT INTO frozen.documents OVERRIDING SYSTEM VALUE VALUES
	(1, 'fees.md', '{"origin": "file", "content_hash": "5705807398ddf5742351854e48289050f398da529537e00782c9237f474bae9e", "signature": "", "file_hash": "5705807398ddf5742351854e48289050f398da529537e00782c9237f474bae9e", "language": "english", "loader": "markdown() v1", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 44, "modified": "2026-12-26T07:18:02Z"}, "own_metadata": {"format": "markdown"}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["44"], "format": ["\"markdown\""], "modified": ["\"2026-12-26T07:18:02Z\""]}', false),
	(2, 'leave.pdf', '{"origin": "file", "content_hash": "d940c7468338a5fe5d0fb61467494819702707f6994177bc4dbb6370153271ae", "signature": "", "file_hash": "d1e42e7ab0b3485682eca599d9d61c8ec49fe8312385c6f1d63a17402b409c3d", "language": "english", "loader": "pdf(engine=\"pdfium\") v1", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 1709, "modified": "2026-12-26T07:18:02Z"}, "own_metadata": {"format": "pdf", "title": "untitled", "author": "anonymous"}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["1709"], "title": ["\"untitled\""], "author": ["\"anonymous\""], "format": ["\"pdf\""], "modified": ["\"2026-12-26T07:18:02Z\""]}', false),
	(3, 'ticket/81', '{"origin": "added", "content_hash": "300ee1f871d53eb5241bc7837bb419a799a3dbed756bd7421f21eec47ded9b11", "signature": "", "file_hash": "", "language": "english", "loader": "", "splitter": "sentences(overlap=0)", "file_metadata": {}, "own_metadata": {"z": 1e+22, "tags": ["a", "b"]}, "given_metadata": {}, "load_warnings": ["Torn."], "split_warning": "", "awaits": ""}', '{"z": ["10000000000000000000000"], "tags": ["\"a\"", "\"b\""]}', true),
	(4, 'ticket/82', '{"origin": "added", "content_hash": "287b3ba1c80766363902e98c5d9b754169afcbc3fefd7e07c0d76b866cb12524", "signature": "", "file_hash": "", "language": "other", "loader": "", "splitter": "sentences(overlap=0)", "file_metadata": {}, "own_metadata": {}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{}', false);
INSERT INTO frozen.messages OVERRIDING SYSTEM VALUE VALUES
	(1, 'mei', 'abc', '2026-12-26 07:18:02.867741+00', '{"role": "user", "text": "Na\u00efve \ud83d\udc08?"}'),
	(2, 'mei', 'abc', '2026-12-26 07:18:02.867741+00', '{"role": "assistant", "text": "", "tool_calls": [{"name": "find", "arguments": {"n": [1]}, "id": "t1"}], "provider_data": {"x": {"s": "1"}}}'),
	(3, 'mei', 'abc', '2026-12-26 07:18:02.867741+00', '{"role": "tool", "text": "Found.", "tool_call_id": "t1"}');
INSERT INTO frozen.postings VALUES
	(6631107723081094621, 1, 4, 9),
	(308497474995933599, 1, 2, 9),
	(6066450042438127981, 1, 1, 9),
	(6718327890108008103, 1, 1, 9),
	(8617225840456747541, 1, 1, 9),
	(-308497474995933600, 1, 1, 1),
	(5125613325720216755, 2, 1, 6),
	(816607420936910152, 2, 1, 6),
	(4674937184628619658, 2, 1, 6),
	(6718327890108008103, 2, 1, 6),
	(6616548963337867158, 2, 1, 6),
	(5342979941728082876, 2, 1, 6),
	(-816607420936910153, 2, 1, 1),
	(5125613325720216755, 3, 2, 7),
	(816607420936910152, 3, 1, 7),
	(8230489720763562114, 3, 1, 7),
	(9018738237727521666, 3, 1, 7),
	(8855515559657270133, 3, 1, 7),
	(3961407170665673610, 3, 1, 7),
	(-816607420936910153, 3, 1, 1),
	(721501817393208927, 4, 1, 7),
	(2993597488909145203, 4, 1, 7),
	(526895509913571070, 4, 1, 7),
	(9018738237727521666, 4, 1, 7),
	(2505448042754582746, 4, 1, 7),
	(3176361178427803726, 4, 1, 7),
	(8585774341502747399, 4, 1, 7),
	(721501817393208927, 5, 1, 13),
	(5924234284399551784, 5, 1, 13),
	(2599587381790054551, 5, 1, 13),
	(6822539678527038977, 5, 1, 13),
	(6946338609181899139, 5, 1, 13),
	(471684926227630858, 5, 1, 13),
	(4727704936744162410, 5, 1, 13),
	(3564537555090058751, 5, 1, 13),
	(5898923510925575369, 5, 1, 13),
	(13138854899114838, 5, 1, 13),
	(8339972456393408833, 5, 1, 13),
	(3186997345645249933, 5, 1, 13),
	(548951867306768692, 5, 1, 13);
INSERT INTO frozen.ragkit_history VALUES
	(1);
INSERT INTO frozen.ragkit_index VALUES
	(1, 3);
INSERT INTO frozen.settings VALUES
	('loaders', '{}'),
	('splitter', '{"name": "sentences", "settings": {"overlap": 0}}'),
	('embedder', '{"name": "words", "hub": false}'),
	('embedder_named', 'true'),
	('folder', '"65024:2147378"'),
	('dimensions', '8');
INSERT INTO frozen.texts VALUES
	(1, '{"pages": [], "headings": [["Fees", 1, 0, 6], ["Late", 2, 8, 15]], "tables": []}', '# Fees

## Late

Café 🐈 fees are 5 €.
'),
	(2, '{"pages": [[1, 0, 21, "page"], [2, 23, 50, "page"]], "headings": [], "tables": []}', 'Holidays are 25 days.

Parental leave is 20 weeks.'),
	(3, '{"pages": [], "headings": [], "tables": []}', 'Rent is due in May.'),
	(4, '{"pages": [], "headings": [], "tables": []}', '保修期为两年。');
INSERT INTO frozen.totals VALUES
	('english', 3, 4, 29, 3),
	('other', 1, 1, 13, 0);
INSERT INTO frozen.unread VALUES
	('data.bin', '{"source": "data.bin", "kind": "skipped", "reason": "data.bin is of an unsupported kind. Save it as PDF, DOCX or text, or pass a loader for it.", "signature": "", "given_metadata": {}}');
INSERT INTO frozen.vectors VALUES
	('\x80bd8e7ccea3627ce81b72976a948991', '[0,0,0,0,0.6396021,0.6396021,0.42640144,0]'),
	('\x37c3304ae1bc303eef4dceae5145545d', '[0,0,0.3779645,0,0.3779645,0.3779645,0.755929,0]'),
	('\xf0f87a39472d9b9b484403bb0064b99b', '[0.28867513,0,0.86602545,0,0,0,0.28867513,0.28867513]'),
	('\x300ee1f871d53eb5241bc7837bb419a7', '[0,0,0.3779645,0,0.3779645,0,0.3779645,0.755929]');
SELECT pg_catalog.setval('frozen.chunks_id_seq', 5, true);
SELECT pg_catalog.setval('frozen.documents_id_seq', 4, true);
SELECT pg_catalog.setval('frozen.messages_id_seq', 3, true);
ALTER TABLE ONLY frozen.backlog
    ADD CONSTRAINT backlog_pkey PRIMARY KEY (chunk);
ALTER TABLE ONLY frozen.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY frozen.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (id);
ALTER TABLE ONLY frozen.documents
    ADD CONSTRAINT documents_source_excl EXCLUDE USING hash (source WITH =);
ALTER TABLE ONLY frozen.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);
ALTER TABLE ONLY frozen.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (term, chunk) INCLUDE (count, length);
ALTER TABLE ONLY frozen.released_keys
    ADD CONSTRAINT released_keys_pkey PRIMARY KEY (key);
ALTER TABLE ONLY frozen.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY frozen.texts
    ADD CONSTRAINT texts_pkey PRIMARY KEY (document);
ALTER TABLE ONLY frozen.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (language);
ALTER TABLE ONLY frozen.vectors
    ADD CONSTRAINT vectors_pkey PRIMARY KEY (key);
CREATE INDEX chunks_by_document ON frozen.chunks USING btree (document, start) INCLUDE (id, key);
CREATE INDEX chunks_by_key ON frozen.chunks USING btree (key) INCLUDE (id, document);
CREATE INDEX documents_by_fields ON frozen.documents USING gin (fields jsonb_path_ops);
CREATE INDEX documents_warned ON frozen.documents USING btree (id) WHERE warned;
CREATE INDEX messages_by_session ON frozen.messages USING btree ("user", session, id);
CREATE INDEX postings_by_chunk ON frozen.postings USING btree (chunk);
ALTER TABLE ONLY frozen.backlog
    ADD CONSTRAINT backlog_chunk_fkey FOREIGN KEY (chunk) REFERENCES frozen.chunks(id) ON DELETE CASCADE;
ALTER TABLE ONLY frozen.chunks
    ADD CONSTRAINT chunks_document_fkey FOREIGN KEY (document) REFERENCES frozen.documents(id) ON DELETE CASCADE;
ALTER TABLE ONLY frozen.texts
    ADD CONSTRAINT texts_document_fkey FOREIGN KEY (document) REFERENCES frozen.documents(id) ON DELETE CASCADE;
