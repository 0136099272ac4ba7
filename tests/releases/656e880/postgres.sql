CREATE SCHEMA frozen_schema;

CREATE TABLE frozen_schema.backlog (
    chunk bigint NOT NULL,
    tokens integer NOT NULL
);

CREATE TABLE frozen_schema.chunks (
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
ALTER TABLE ONLY frozen_schema.chunks ALTER COLUMN location SET STATISTICS 0;
ALTER TABLE ONLY frozen_schema.chunks ALTER COLUMN context SET STATISTICS 0;
ALTER TABLE ONLY frozen_schema.chunks ALTER COLUMN text SET STATISTICS 0;

ALTER TABLE frozen_schema.chunks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.chunks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.documents (
    id bigint NOT NULL,
    source text NOT NULL COLLATE pg_catalog."C",
    entry text NOT NULL,
    fields jsonb NOT NULL,
    warned boolean NOT NULL
);
ALTER TABLE ONLY frozen_schema.documents ALTER COLUMN entry SET STATISTICS 0;

ALTER TABLE frozen_schema.documents ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.documents_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.messages (
    id bigint NOT NULL,
    "user" text NOT NULL COLLATE pg_catalog."C",
    session text NOT NULL COLLATE pg_catalog."C",
    created timestamp with time zone DEFAULT now() NOT NULL,
    message text NOT NULL
);

ALTER TABLE frozen_schema.messages ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME frozen_schema.messages_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE frozen_schema.postings (
    term bigint NOT NULL,
    chunk bigint NOT NULL,
    count integer NOT NULL,
    length integer NOT NULL
);

CREATE TABLE frozen_schema.ragkit_history (
    format integer NOT NULL
);

CREATE TABLE frozen_schema.ragkit_index (
    format integer NOT NULL,
    keywords integer DEFAULT 0 NOT NULL
);

CREATE TABLE frozen_schema.released_keys (
    key bytea NOT NULL
);

CREATE TABLE frozen_schema.settings (
    name text NOT NULL,
    value text NOT NULL
);

CREATE TABLE frozen_schema.texts (
    document bigint NOT NULL,
    spans text NOT NULL,
    text text NOT NULL
);
ALTER TABLE ONLY frozen_schema.texts ALTER COLUMN spans SET STATISTICS 0;
ALTER TABLE ONLY frozen_schema.texts ALTER COLUMN text SET STATISTICS 0;

CREATE TABLE frozen_schema.totals (
    language text NOT NULL,
    documents bigint NOT NULL,
    chunks bigint NOT NULL,
    words bigint NOT NULL,
    headings bigint NOT NULL
);

CREATE TABLE frozen_schema.unread (
    source text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL
);

CREATE TABLE frozen_schema.vectors (
    key bytea NOT NULL,
    vector public.vector NOT NULL
);
ALTER TABLE ONLY frozen_schema.vectors ALTER COLUMN vector SET STORAGE MAIN;

INSERT INTO frozen_schema.backlog VALUES
	(18, 1);

INSERT INTO frozen_schema.chunks OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 0, 90, NULL, 19, '\x6054526de2f5ef8d4d598e583ab31e22', 'Equipment', 'Terms > Equipment', 'Equipment

Laptops are replaced every three years.

Item | Budget
Screen | 300
Chair | 450'),
	(2, 2, 0, 89, NULL, 35, '\x19189a565c7ac848025f5e5ab170ef65', 'Fees > Late', 'Fees (tags: money, rules) > Fees > Late', '# Fees

## Late

The late fee is 5 € 🐈.

| Days | Euros |
|---|---|
| 7 | 5 |
| 30 | 20 |'),
	(3, 3, 0, 41, 1, 11, '\x4d4b07f6e11af8ada96a664e5635cee8', 'p. 1', 'untitled > Holidays', 'Holidays
Everyone has 25 days off a year.'),
	(4, 3, 43, 100, 2, 16, '\x52e56f8219eb9764058be8ae7b723603', 'p. 2', 'untitled > Holidays > Parental leave', 'Parental leave
Parental leave lasts 20 weeks at full pay.'),
	(5, 4, 0, 41, 1, 9, '\x78a99a3caba09c661acf7d3a1a04c48b', 'p. 1', 'untitled', 'The salary of a director is 90,000 euros.'),
	(6, 5, 0, 105, NULL, 16, '\x7585678cc291856efea331698cb196ac', 'Stock', 'Stock', 'Stock

From: ada@example.com
To: bo@example.com
Date: Tue, 14 Nov 2023 09:30:00 +0000

Stock as promised.'),
	(7, 5, 107, 117, NULL, 4, '\xdef363326233884f6d1a17928bb3113c', 'Stock > stock.docx', 'Stock > stock.docx', 'stock.docx'),
	(8, 6, 0, 105, NULL, 16, '\x5134d7a861f117b0364c732723cec5d4', 'Plans', 'Plans', 'Plans

From: ada@example.com
To: bo@example.com
Date: Tue, 14 Nov 2023 09:30:00 +0000

Plans as promised.'),
	(9, 6, 107, 117, NULL, 4, '\x5eb7d97362c1dabe4c56872ba3fa0d02', 'Plans > merger.pdf', 'Plans > merger.pdf', 'merger.pdf'),
	(10, 7, 0, 51, NULL, 10, '\x2e3bc9d098fe0a18d6ad8c7ac2f138af', '', '', 'The café serves crème brûlée for 4 € – “délicieux”.'),
	(11, 8, 0, 87, 1, 22, '\x43a6c6dbc131af619a7971a3afad6452', 'p. 1', 'untitled', 'Travel is repaid at these rates.
City | Hotel | Meals
Lisbon | 110 | 35
Oslo | 190 | 60'),
	(12, 9, 0, 52, NULL, 11, '\x4be9a7a75182cd5cfa51607d1203cb09', 'Sales, rows 1-4', 'Sales', 'Sales

Product | Units
Bicycles | 120
Helmets | 75.5'),
	(13, 10, 0, 48, 1, 9, '\x11d0b5ebc3abb9edc34bdff540974fe9', 'p. 1', 'untitled', 'The signed certificate follows on the next page.'),
	(14, 11, 0, 59, NULL, 13, '\x6d92c0c31f684a8fa1342c9192401114', 'rows 1-3', '', 'name, first name | desk
Okafor, Ada | 12
Lindqvist, Bo | 14'),
	(15, 12, 0, 150, NULL, 24, '\x8d4dff316721d4b9ed5db1bcc717ea8d', '', '', 'Die Mieter können die Wohnungen mit einer Frist von drei Monaten kündigen. Die Kaution wird nach dem Auszug zurückgezahlt, wenn es keine Schäden gibt.'),
	(16, 13, 0, 36, NULL, 7, '\x8869154e8c2007d02e1fd99ef2c058e7', '', '', 'The printer on the third floor jams.'),
	(18, 15, 0, 7, NULL, 1, '\x287b3ba1c80766363902e98c5d9b7541', '', '', '保修期为两年。');

INSERT INTO frozen_schema.documents OVERRIDING SYSTEM VALUE VALUES
	(1, 'equipment.docx', '{"origin": "file", "content_hash": "66c647378d1860ea5c561b5270fc07c231d784108a64c92e0f7032cebdc1565f", "signature": "1298 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "9b66a8fff5ba0b75c93860c077d245c5c1a7b7486e5cda1640a45c69da91bd87", "language": "english", "loader": "container() v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 1298, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "docx", "title": "Terms", "author": "Ada"}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["1298"], "title": ["\"Terms\""], "author": ["\"Ada\""], "format": ["\"docx\""], "modified": ["\"2023-11-14T22:13:20Z\""]}', false),
	(2, 'fees.md', '{"origin": "file", "content_hash": "66494a613b3688b8dda16180b43c92651e1b9cee3a0d22b478ab8cb6803abe9b", "signature": "136 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "820985135f42087c692b5edfa799194f41dd3e847a03790840e8a5443b59ab5c", "language": "english", "loader": "markdown() v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 136, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "markdown", "title": "Fees", "tags": ["money", "rules"]}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["136"], "tags": ["\"money\"", "\"rules\""], "title": ["\"Fees\""], "format": ["\"markdown\""], "modified": ["\"2023-11-14T22:13:20Z\""]}', false),
	(3, 'handbook.pdf', '{"origin": "file", "content_hash": "0ffe9f04f8280b3f40797720bc057c518504fffa0bf8490b4fdad209647fc0a5", "signature": "2167 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "6d05d335e55431b38194d0d8a05dc3eeced72464b153e474b41ff1f070c5f2a0", "language": "english", "loader": "pdf(engine=\"pdfium\") v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 2167, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "pdf", "title": "untitled", "author": "anonymous"}, "given_metadata": {"team": "people", "year": 2021, "public": true}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["2167"], "team": ["\"people\""], "year": ["2021"], "title": ["\"untitled\""], "author": ["\"anonymous\""], "format": ["\"pdf\""], "public": ["true"], "modified": ["\"2023-11-14T22:13:20Z\""]}', false),
	(4, 'locked.pdf', '{"origin": "file", "content_hash": "7ba909b13f4bc47960aa171f5a0daa907837da085ff09e8df210948d3fc09596", "signature": "1874 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "e9273a265ad6fd8a4191cd496c514230fba0911ecae76519427486f5101d8ca3", "language": "english", "loader": "pdf(engine=\"pdfium\") v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 1874, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "pdf", "title": "untitled", "author": "anonymous"}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["1874"], "title": ["\"untitled\""], "author": ["\"anonymous\""], "format": ["\"pdf\""], "modified": ["\"2023-11-14T22:13:20Z\""]}', false),
	(5, 'mail/large.eml', '{"origin": "file", "content_hash": "8d479e52aee85baab9366ced2e503ee5feaabe5a1fb7d4ad121465745d2310ff", "signature": "3687 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "05d82ba53ac0311069c18aecea83b7057b8216fdb67d233afc569f7e04840c77", "language": "english", "loader": "mail() v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 3687, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "eml", "title": "Stock", "author": "ada@example.com", "recipients": "bo@example.com", "date": "2023-11-14T09:30:00Z"}, "given_metadata": {}, "load_warnings": ["A file within mail/large.eml was left out: stock.docx is past the limit unpacked_megabytes=1. Raise it with --limit unpacked_megabytes=N or limits=, or leave the file out with .ragkitignore."], "split_warning": "", "awaits": "full sync"}', '{"date": ["\"2023-11-14T09:30:00Z\""], "size": ["3687"], "title": ["\"Stock\""], "author": ["\"ada@example.com\""], "format": ["\"eml\""], "modified": ["\"2023-11-14T22:13:20Z\""], "recipients": ["\"bo@example.com\""]}', true),
	(6, 'mail/locked.eml', '{"origin": "file", "content_hash": "5825053f8d1d2d17c144484f6a7cb49f44bc34e489ea69ba2267c20cc20eabcd", "signature": "2990 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "e41e29a05870e9b366207278c1fd6fd457b8666f8b9801880dcf55b9940d85ea", "language": "english", "loader": "mail() v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 2990, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "eml", "title": "Plans", "author": "ada@example.com", "recipients": "bo@example.com", "date": "2023-11-14T09:30:00Z"}, "given_metadata": {}, "load_warnings": ["A file within mail/locked.eml was left out: merger.pdf needs a password other than those given. Pass --password, or leave it out with .ragkitignore."], "split_warning": "", "awaits": "password"}', '{"date": ["\"2023-11-14T09:30:00Z\""], "size": ["2990"], "title": ["\"Plans\""], "author": ["\"ada@example.com\""], "format": ["\"eml\""], "modified": ["\"2023-11-14T22:13:20Z\""], "recipients": ["\"bo@example.com\""]}', true),
	(7, 'menu.txt', '{"origin": "file", "content_hash": "2e3bc9d098fe0a18d6ad8c7ac2f138afb8b244e13f74a0d2463b9c70a72ae254", "signature": "51 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "fd93f24f10184cb4f268fd60d24889379ef4119426d6be9293843dc1ff0f8313", "language": "english", "loader": "text() v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 51, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "text", "encoding": "cp1252"}, "given_metadata": {}, "load_warnings": ["menu.txt is not UTF-8, and its encoding is unclear, so it is read as Windows-1252. Check its accents and symbols, or save it as UTF-8."], "split_warning": "", "awaits": ""}', '{"size": ["51"], "format": ["\"text\""], "encoding": ["\"cp1252\""], "modified": ["\"2023-11-14T22:13:20Z\""]}', true),
	(8, 'rates.pdf', '{"origin": "file", "content_hash": "ce6de7115108eeb52dbc8b4a0269bdd86b95ee58a2e3d1ee6dbe4a356532c533", "signature": "1466 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "150181fa3b955ada94c8f62572e51661a3c6deb8a6721dfd9d8b4b507120fbcf", "language": "english", "loader": "pdf(engine=\"pdfium\") v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 1466, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "pdf", "title": "untitled", "author": "anonymous"}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["1466"], "title": ["\"untitled\""], "author": ["\"anonymous\""], "format": ["\"pdf\""], "modified": ["\"2023-11-14T22:13:20Z\""]}', false),
	(9, 'sales.xlsx', '{"origin": "file", "content_hash": "32597d2336e6aebcef6280333155ba4b4e1b299e9a732ab632a9fbf2c240ef90", "signature": "4887 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "2fabda060504bdb8334f7fff59f2a7b84846ab88fb18544d0b959c2017f511a3", "language": "english", "loader": "container() v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 4887, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "xlsx"}, "given_metadata": {"year": 2024}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["4887"], "year": ["2024"], "format": ["\"xlsx\""], "modified": ["\"2023-11-14T22:13:20Z\""]}', false),
	(10, 'scan.pdf', '{"origin": "file", "content_hash": "637ee11fd09354566e3cd19ac809c57c5c3b1b01dbf327888cc9a863538a6fe5", "signature": "5943 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "9e57f445c4f6467e676e8ffc629271c216e31b064be4a68fd16234eacd8fd345", "language": "english", "loader": "pdf(engine=\"pdfium\") v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 5943, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "pdf", "title": "untitled", "author": "anonymous", "needs_ocr": true}, "given_metadata": {}, "load_warnings": ["scan.pdf has pictures but no text on page 2: any words there need OCR. That is slow, so only `ragkit index` reads it."], "split_warning": "", "awaits": "full sync"}', '{"size": ["5943"], "title": ["\"untitled\""], "author": ["\"anonymous\""], "format": ["\"pdf\""], "modified": ["\"2023-11-14T22:13:20Z\""], "needs_ocr": ["true"]}', true),
	(11, 'staff.csv', '{"origin": "file", "content_hash": "6d92c0c31f684a8fa1342c91924011148f0a02099f0dc51c195abec1a4ab897e", "signature": "54 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "d829f9d70e6e70d86c1ac60c673f669c02e9ebd0507a9bb1cb550d56563b7117", "language": "english", "loader": "csv(separator=\"|\") v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 54, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "csv"}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["54"], "format": ["\"csv\""], "modified": ["\"2023-11-14T22:13:20Z\""]}', false),
	(12, 'verträge/miete.txt', '{"origin": "file", "content_hash": "8d4dff316721d4b9ed5db1bcc717ea8d86acfee2d3df3df6aaaddd791c0ce745", "signature": "154 1700000000000000000 1798711946081369249 0 61c205ef", "file_hash": "8d4dff316721d4b9ed5db1bcc717ea8d86acfee2d3df3df6aaaddd791c0ce745", "language": "german", "loader": "text() v2", "splitter": "sentences(overlap=0)", "file_metadata": {"size": 154, "modified": "2023-11-14T22:13:20Z"}, "own_metadata": {"format": "text"}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"size": ["154"], "format": ["\"text\""], "modified": ["\"2023-11-14T22:13:20Z\""]}', false),
	(13, 'ticket/81', '{"origin": "added", "content_hash": "8869154e8c2007d02e1fd99ef2c058e7dc250703436ce218a5ab1c9e60859c9b", "signature": "", "file_hash": "", "language": "english", "loader": "", "splitter": "sentences(overlap=0)", "file_metadata": {}, "own_metadata": {"tags": ["urgent", "office"], "cost": 12.5}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{"cost": ["12.5"], "tags": ["\"urgent\"", "\"office\""]}', false),
	(15, 'ticket/82', '{"origin": "added", "content_hash": "287b3ba1c80766363902e98c5d9b754169afcbc3fefd7e07c0d76b866cb12524", "signature": "", "file_hash": "", "language": "other", "loader": "", "splitter": "sentences(overlap=0)", "file_metadata": {}, "own_metadata": {}, "given_metadata": {}, "load_warnings": [], "split_warning": "", "awaits": ""}', '{}', false);

INSERT INTO frozen_schema.messages OVERRIDING SYSTEM VALUE VALUES
	(1, 'mei', 'leave', '2026-12-31 10:12:33.183464+00', '{"role": "user", "text": "Parental leave?"}'),
	(2, 'mei', 'leave', '2026-12-31 10:12:33.183464+00', '{"role": "assistant", "text": "It lasts \"20 weeks\" [1]."}'),
	(3, 'mei', 'days', '2026-12-31 10:12:33.195015+00', '{"role": "user", "text": "How many days have I left?"}'),
	(4, 'mei', 'days', '2026-12-31 10:12:33.195015+00', '{"role": "assistant", "text": "", "tool_calls": [{"name": "days_left", "arguments": {"name": "Mei"}, "id": "call_1_0"}]}'),
	(5, 'mei', 'days', '2026-12-31 10:12:33.195015+00', '{"role": "tool", "text": "11", "tool_call_id": "call_1_0"}'),
	(6, 'mei', 'days', '2026-12-31 10:12:33.195015+00', '{"role": "assistant", "text": "You have 11 days."}'),
	(7, 'zoë', 'leave', '2026-12-31 10:12:33.207904+00', '{"role": "user", "text": "Na\u00efve \ud83d\udc08\n\u4fdd\u4fee?"}'),
	(8, 'zoë', 'leave', '2026-12-31 10:12:33.207904+00', '{"role": "assistant", "text": "Oui.", "provider_data": {"anthropic": {"signature": "c2ln"}}}'),
	(9, '', 'default', '2026-12-31 10:12:33.214962+00', '{"role": "system", "text": "Be brief."}'),
	(10, '', 'default', '2026-12-31 10:12:33.214962+00', '{"role": "user", "text": "Hello."}'),
	(11, '', 'default', '2026-12-31 10:12:33.214962+00', '{"role": "assistant", "text": "Hello."}');

INSERT INTO frozen_schema.postings VALUES
	(1404192779158888934, 1, 3, 16),
	(3229005623429385799, 1, 1, 16),
	(3419928534982148507, 1, 1, 16),
	(6718327890108008103, 1, 1, 16),
	(5058783730197724472, 1, 1, 16),
	(4045556026600872858, 1, 1, 16),
	(5020896588317251873, 1, 1, 16),
	(2763650044402733746, 1, 1, 16),
	(2673437675206422421, 1, 1, 16),
	(395390185645363658, 1, 1, 16),
	(2768413360570756773, 1, 1, 16),
	(5484798350960983911, 1, 1, 16),
	(2215588402933841778, 1, 1, 16),
	(4722737431039099607, 1, 1, 16),
	(-1404192779158888935, 1, 1, 1),
	(6631107723081094621, 2, 5, 20),
	(1515524854944597807, 2, 1, 20),
	(5086081695239031714, 2, 1, 20),
	(4158170790782015029, 2, 1, 20),
	(308497474995933599, 2, 3, 20),
	(6682135403314728525, 2, 1, 20),
	(9018738237727521666, 2, 1, 20),
	(8617225840456747541, 2, 2, 20),
	(5342979941728082876, 2, 1, 20),
	(6530380504667115073, 2, 1, 20),
	(4359823973405836615, 2, 1, 20),
	(3541430620277097981, 2, 1, 20),
	(8855515559657270133, 2, 1, 20),
	(-308497474995933600, 2, 1, 1),
	(6487794774800307034, 3, 1, 11),
	(816607420936910152, 3, 1, 11),
	(4674937184628619658, 3, 2, 11),
	(1031648265533702085, 3, 1, 11),
	(5235544132235651725, 3, 1, 11),
	(6616548963337867158, 3, 1, 11),
	(5342979941728082876, 3, 1, 11),
	(6516202262484947725, 3, 1, 11),
	(7299139317422481125, 3, 1, 11),
	(2763650044402733746, 3, 1, 11),
	(-4674937184628619659, 3, 1, 1),
	(6487794774800307034, 4, 1, 15),
	(816607420936910152, 4, 1, 15),
	(4674937184628619658, 4, 1, 15),
	(8230489720763562114, 4, 3, 15),
	(5125613325720216755, 4, 3, 15),
	(1919630240974513229, 4, 1, 15),
	(8855515559657270133, 4, 1, 15),
	(3961407170665673610, 4, 1, 15),
	(6407316658542696402, 4, 1, 15),
	(5820272831463743586, 4, 1, 15),
	(5307566475477059902, 4, 1, 15),
	(-8230489720763562115, 4, 1, 2),
	(-5125613325720216756, 4, 1, 2),
	(432770814479168130, 5, 1, 12),
	(816607420936910152, 5, 1, 12),
	(6682135403314728525, 5, 1, 12),
	(1722884298025383952, 5, 1, 12),
	(1449189988878475438, 5, 1, 12),
	(7299139317422481125, 5, 1, 12),
	(8628538740632015455, 5, 1, 12),
	(9018738237727521666, 5, 1, 12),
	(3817590217795646285, 5, 1, 12),
	(1541589219424938525, 5, 1, 12),
	(6530380504667115073, 5, 1, 12),
	(6217376675862520928, 5, 1, 12),
	(-816607420936910153, 5, 1, 1),
	(30515813699873145, 6, 1, 25),
	(1181471830615058679, 6, 1, 25),
	(315834808220265236, 6, 3, 25),
	(4234154556709978847, 6, 1, 25),
	(9148818030126345199, 6, 1, 25),
	(5074488818005746247, 6, 2, 25),
	(4096720752727190338, 6, 2, 25),
	(3683751943214367175, 6, 1, 25),
	(2199109599593746053, 6, 1, 25),
	(523457241290238536, 6, 1, 25),
	(7575488932747465315, 6, 1, 25),
	(4797411437826935220, 6, 1, 25),
	(766524050996757769, 6, 1, 25),
	(7623566463439068383, 6, 1, 25),
	(1912436078247770929, 6, 1, 25),
	(3541430620277097981, 6, 1, 25),
	(8694658440608214751, 6, 1, 25),
	(5582402613841054476, 6, 1, 25),
	(8817995018518582736, 6, 1, 25),
	(766950033761572721, 6, 1, 25),
	(7326486344576771501, 6, 1, 25),
	(-315834808220265237, 6, 1, 1),
	(30515813699873145, 7, 1, 7),
	(1181471830615058679, 7, 1, 7),
	(315834808220265236, 7, 3, 7),
	(3181331973001355923, 7, 2, 7),
	(-315834808220265237, 7, 1, 2),
	(-3181331973001355924, 7, 1, 2),
	(30515813699873145, 8, 1, 25),
	(432770814479168130, 8, 1, 25),
	(3621966943336727808, 8, 3, 25),
	(4234154556709978847, 8, 1, 25),
	(9148818030126345199, 8, 1, 25),
	(5074488818005746247, 8, 2, 25),
	(4096720752727190338, 8, 2, 25),
	(3683751943214367175, 8, 1, 25),
	(2199109599593746053, 8, 1, 25),
	(523457241290238536, 8, 1, 25),
	(7575488932747465315, 8, 1, 25),
	(4797411437826935220, 8, 1, 25),
	(766524050996757769, 8, 1, 25),
	(7623566463439068383, 8, 1, 25),
	(1912436078247770929, 8, 1, 25),
	(3541430620277097981, 8, 1, 25),
	(8694658440608214751, 8, 1, 25),
	(5582402613841054476, 8, 1, 25),
	(8817995018518582736, 8, 1, 25),
	(766950033761572721, 8, 1, 25),
	(7326486344576771501, 8, 1, 25),
	(-3621966943336727809, 8, 1, 1),
	(30515813699873145, 9, 1, 7),
	(432770814479168130, 9, 1, 7),
	(3621966943336727808, 9, 1, 7),
	(2236946527893439940, 9, 2, 7),
	(7038441133338055998, 9, 2, 7),
	(-2236946527893439941, 9, 1, 2),
	(-7038441133338055999, 9, 1, 2),
	(2073002181900953896, 10, 1, 9),
	(6682135403314728525, 10, 1, 9),
	(6066450042438127981, 10, 1, 9),
	(246147065976232750, 10, 1, 9),
	(5190317076577884391, 10, 1, 9),
	(485318902812706192, 10, 1, 9),
	(603787909714888104, 10, 1, 9),
	(2707010529304416227, 10, 1, 9),
	(4310863676360720609, 10, 1, 9),
	(7108012608505177204, 11, 2, 17),
	(816607420936910152, 11, 1, 17),
	(73361713758301150, 11, 1, 17),
	(9018738237727521666, 11, 1, 17),
	(7548264504537404236, 11, 1, 17),
	(6407316658542696402, 11, 1, 17),
	(6630548432895774326, 11, 1, 17),
	(1543238042976072013, 11, 1, 17),
	(5091831689749242718, 11, 1, 17),
	(6296984353582914225, 11, 1, 17),
	(1588138729803946489, 11, 1, 17),
	(5615308666934198865, 11, 1, 17),
	(5731394770581007768, 11, 1, 17),
	(5116284653074267115, 11, 1, 17),
	(1282288074071547651, 11, 1, 17),
	(2088913079268504539, 11, 1, 17),
	(-816607420936910153, 11, 1, 1),
	(1132797139936644560, 12, 3, 11),
	(6069885465755358205, 12, 1, 11),
	(2030699973946251521, 12, 1, 11),
	(6346575069889752486, 12, 1, 11),
	(1539497855221450708, 12, 1, 11),
	(624525091470487815, 12, 1, 11),
	(8769887008638189363, 12, 1, 11),
	(8617225840456747541, 12, 1, 11),
	(4531109118518579337, 12, 1, 11),
	(-1132797139936644561, 12, 1, 1),
	(3230925466183484399, 13, 1, 10),
	(816607420936910152, 13, 1, 10),
	(6682135403314728525, 13, 2, 10),
	(411970163418947841, 13, 1, 10),
	(3263110531859327015, 13, 1, 10),
	(5901692092369263052, 13, 1, 10),
	(6659011040150476760, 13, 1, 10),
	(7160975010531254159, 13, 1, 10),
	(1959092970514411410, 13, 1, 10),
	(-816607420936910153, 13, 1, 1),
	(770414820908153632, 14, 1, 11),
	(4706729727550678847, 14, 2, 11),
	(6037565349218833095, 14, 1, 11),
	(2656878303098454096, 14, 1, 11),
	(4643889273984020659, 14, 1, 11),
	(9148818030126345199, 14, 1, 11),
	(3866597672918892426, 14, 1, 11),
	(3044104297335182250, 14, 1, 11),
	(2199109599593746053, 14, 1, 11),
	(4797411437826935220, 14, 1, 11),
	(6832801954577488338, 15, 1, 26),
	(1033479663639874071, 15, 2, 26),
	(6083184009655602930, 15, 3, 26),
	(4661862689929502135, 15, 1, 26),
	(2938036543836234557, 15, 1, 26),
	(4327052408299528781, 15, 1, 26),
	(2746659314260583693, 15, 1, 26),
	(6204717972629331778, 15, 1, 26),
	(2442974173997877065, 15, 1, 26),
	(3870968583184878476, 15, 1, 26),
	(2101459385184120698, 15, 1, 26),
	(4116438751178044026, 15, 1, 26),
	(672207714721686243, 15, 1, 26),
	(909878526102675976, 15, 1, 26),
	(7827486735728870029, 15, 1, 26),
	(3308055887523751486, 15, 1, 26),
	(6310663062168368385, 15, 1, 26),
	(5345146617570444441, 15, 1, 26),
	(2797079368029099107, 15, 1, 26),
	(6944004187398741398, 15, 1, 26),
	(1874798476645202716, 15, 1, 26),
	(1311868378404901038, 15, 1, 26),
	(8270096402838360710, 15, 1, 26),
	(721501817393208927, 16, 1, 9),
	(2993597488909145203, 16, 1, 9),
	(6682135403314728525, 16, 2, 9),
	(6717243009144713427, 16, 1, 9),
	(6659011040150476760, 16, 1, 9),
	(6409969799231564182, 16, 1, 9),
	(5904494305833422041, 16, 1, 9),
	(4082921487869612669, 16, 1, 9),
	(721501817393208927, 18, 1, 13),
	(5924234284399551784, 18, 1, 13),
	(2599587381790054551, 18, 1, 13),
	(6822539678527038977, 18, 1, 13),
	(6946338609181899139, 18, 1, 13),
	(471684926227630858, 18, 1, 13),
	(4727704936744162410, 18, 1, 13),
	(3564537555090058751, 18, 1, 13),
	(5898923510925575369, 18, 1, 13),
	(13138854899114838, 18, 1, 13),
	(8339972456393408833, 18, 1, 13),
	(3186997345645249933, 18, 1, 13),
	(548951867306768692, 18, 1, 13);

INSERT INTO frozen_schema.ragkit_history VALUES
	(1);

INSERT INTO frozen_schema.ragkit_index VALUES
	(1, 4);

INSERT INTO frozen_schema.settings VALUES
	('loaders', '{".csv": {"name": "csv", "settings": {"separator": "|"}}}'),
	('metadata', '{"table": "metadata.csv"}'),
	('splitter', '{"name": "sentences", "settings": {"overlap": 0}}'),
	('embedder', '{"name": "words", "hub": false}'),
	('embedder_named', 'true'),
	('folder', '"shared"'),
	('dimensions', '64');

INSERT INTO frozen_schema.texts VALUES
	(1, '{"pages": [], "headings": [["Equipment", 1, 0, 9]], "tables": [[52, 90, "", []]], "table_details": [{"header_rows": 1, "caption": "", "unit": ""}]}', 'Equipment

Laptops are replaced every three years.

Item | Budget
Screen | 300
Chair | 450'),
	(2, '{"pages": [], "headings": [["Fees", 1, 0, 6], ["Late", 2, 8, 15]], "tables": [[41, 89, "", []]], "table_details": [{"header_rows": 1, "caption": "", "unit": ""}]}', '# Fees

## Late

The late fee is 5 € 🐈.

| Days | Euros |
|---|---|
| 7 | 5 |
| 30 | 20 |
'),
	(3, '{"pages": [[1, 0, 41, "page"], [2, 43, 100, "page"]], "headings": [["Holidays", 1, 0, 8], ["Parental leave", 2, 43, 57]], "tables": [], "table_details": []}', 'Holidays
Everyone has 25 days off a year.

Parental leave
Parental leave lasts 20 weeks at full pay.'),
	(4, '{"pages": [[1, 0, 41, "page"]], "headings": [], "tables": [], "table_details": []}', 'The salary of a director is 90,000 euros.'),
	(5, '{"pages": [], "headings": [["Stock", 1, 0, 5], ["stock.docx", 2, 107, 117]], "tables": [], "table_details": []}', 'Stock

From: ada@example.com
To: bo@example.com
Date: Tue, 14 Nov 2023 09:30:00 +0000

Stock as promised.

stock.docx'),
	(6, '{"pages": [], "headings": [["Plans", 1, 0, 5], ["merger.pdf", 2, 107, 117]], "tables": [], "table_details": []}', 'Plans

From: ada@example.com
To: bo@example.com
Date: Tue, 14 Nov 2023 09:30:00 +0000

Plans as promised.

merger.pdf'),
	(7, '{"pages": [], "headings": [], "tables": [], "table_details": []}', 'The café serves crème brûlée for 4 € – “délicieux”.'),
	(8, '{"pages": [[1, 0, 87, "page"]], "headings": [], "tables": [[33, 87, "", []]], "table_details": [{"header_rows": 1, "caption": "", "unit": ""}]}', 'Travel is repaid at these rates.
City | Hotel | Meals
Lisbon | 110 | 35
Oslo | 190 | 60'),
	(9, '{"pages": [], "headings": [["Sales", 1, 0, 5]], "tables": [[7, 52, "Sales", [1, 2, 4]]], "table_details": [{"header_rows": 1, "caption": "", "unit": ""}]}', 'Sales

Product | Units
Bicycles | 120
Helmets | 75.5'),
	(10, '{"pages": [[1, 0, 48, "page"], [2, 50, 50, "page"]], "headings": [], "tables": [], "table_details": []}', 'The signed certificate follows on the next page.

'),
	(11, '{"pages": [], "headings": [], "tables": [[0, 59, "", [1, 2, 3]]], "table_details": [{"header_rows": 1, "caption": "", "unit": ""}]}', 'name, first name | desk
Okafor, Ada | 12
Lindqvist, Bo | 14'),
	(12, '{"pages": [], "headings": [], "tables": [], "table_details": []}', 'Die Mieter können die Wohnungen mit einer Frist von drei Monaten kündigen. Die Kaution wird nach dem Auszug zurückgezahlt, wenn es keine Schäden gibt.'),
	(13, '{"pages": [], "headings": [], "tables": [], "table_details": []}', 'The printer on the third floor jams.'),
	(15, '{"pages": [], "headings": [], "tables": [], "table_details": []}', '保修期为两年。');

INSERT INTO frozen_schema.totals VALUES
	('german', 1, 1, 26, 0),
	('english', 12, 15, 205, 15),
	('other', 1, 1, 13, 0);

INSERT INTO frozen_schema.unread VALUES
	('firmware.bin', '{"source": "firmware.bin", "kind": "skipped", "reason": "firmware.bin is of an unsupported kind. Save it as PDF, DOCX or text, or pass a loader for it.", "signature": "{\"file\": \"256 1700000000000000000 1798711946081369249 0 61c205ef\", \"file_hash\": \"\", \"conditions\": \"0.1.0/22/61c205ef/1000/1/200/1800/passwords/ocr\", \"retry\": \"full sync\"}", "given_metadata": {}}'),
	('broken.pdf', '{"source": "broken.pdf", "kind": "failed", "reason": "broken.pdf is damaged, or is not a PDF (Stream has ended unexpectedly). Replace it, or leave it out with .ragkitignore.", "signature": "{\"file\": \"27 1700000000000000000 1798711946081369249 0 61c205ef\", \"file_hash\": \"09a2a00200afdcc1701c9628ce6cf250bd422230aa1d628148c70956cc1fc555\", \"conditions\": \"0.1.0/22/61c205ef/1000/1/200/1800/passwords/ocr\", \"retry\": \"change\"}", "given_metadata": {}}');

INSERT INTO frozen_schema.vectors VALUES
	('\x6054526de2f5ef8d4d598e583ab31e22', '[0,0,0,0.43643576,0.43643576,0.21821788,0,0.21821788,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.21821788,0,0,0,0,0,0,0,0.21821788,0,0,0,0,0,0,0,0,0,0.21821788,0.21821788,0,0,0,0.21821788,0,0.43643576,0,0.21821788,0,0.21821788,0,0,0,0]'),
	('\x19189a565c7ac848025f5e5ab170ef65', '[0,0,0.16012816,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.48038447,0,0.16012816,0,0,0,0,0,0,0.16012816,0,0,0,0.16012816,0.16012816,0.16012816,0,0.48038447,0,0,0,0,0,0.48038447,0,0.32025632,0,0,0,0,0,0,0.16012816,0,0,0,0,0,0,0.16012816,0,0,0]'),
	('\x4d4b07f6e11af8ada96a664e5635cee8', '[0,0,0,0.5345225,0,0,0,0,0,0,0,0,0.5345225,0,0,0,0,0,0,0,0.26726124,0,0,0,0,0,0,0,0,0,0,0,0,0,0.26726124,0,0,0,0.26726124,0,0,0,0.26726124,0,0,0.26726124,0,0,0,0,0,0,0,0,0,0.26726124,0,0,0,0,0,0,0,0]'),
	('\x52e56f8219eb9764058be8ae7b723603', '[0,0,0,0,0,0,0,0,0,0,0.18257418,0,0.18257418,0,0,0,0.5477225,0,0.18257418,0,0,0,0,0,0,0,0,0,0,0,0,0,0.18257418,0,0.36514837,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.5477225,0,0,0,0,0,0.36514837,0,0,0]'),
	('\x78a99a3caba09c661acf7d3a1a04c48b', '[0,0,0,0.31622776,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.31622776,0,0,0,0,0,0.31622776,0.31622776,0,0,0,0.31622776,0,0,0,0.31622776,0,0,0.31622776,0,0,0,0,0,0,0.31622776,0.31622776,0,0,0,0,0,0,0,0,0.31622776,0,0,0,0,0]'),
	('\x7585678cc291856efea331698cb196ac', '[0,0.14744195,0,0,0.2948839,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.14744195,0,0,0,0,0,0.14744195,0,0,0,0,0,0.44232586,0.5897678,0,0,0.14744195,0,0,0.2948839,0,0.14744195,0,0,0.14744195,0,0,0,0,0.14744195,0,0.14744195,0,0,0,0,0,0.14744195,0,0.2948839,0,0,0,0,0]'),
	('\xdef363326233884f6d1a17928bb3113c', '[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.8320503,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.5547002]'),
	('\x5134d7a861f117b0364c732723cec5d4', '[0,0.15811388,0,0,0.31622776,0,0,0,0,0,0,0,0,0,0,0,0,0.47434163,0,0.15811388,0,0,0,0,0,0.15811388,0,0,0,0,0,0.47434163,0.15811388,0,0,0.15811388,0,0,0.31622776,0,0.15811388,0,0,0.15811388,0,0,0,0,0.15811388,0,0.15811388,0,0,0,0,0,0.15811388,0,0.31622776,0,0,0,0,0]'),
	('\x5eb7d97362c1dabe4c56872ba3fa0d02', '[0,0,0,0,0,0,0,0,0,0,0,0,0.6666667,0,0,0,0,0.33333334,0,0,0,0,0,0,0,0,0.6666667,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]'),
	('\x2e3bc9d098fe0a18d6ad8c7ac2f138af', '[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.28867513,0,0,0,0,0,0.28867513,0.28867513,0,0,0,0,0,0,0,0,0,0,0,0,0,0.57735026,0,0.28867513,0.57735026,0,0,0,0,0,0,0]'),
	('\x43a6c6dbc131af619a7971a3afad6452', '[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.21320072,0,0,0,0,0,0,0,0,0.42640144,0,0.21320072,0,0,0,0,0,0,0,0,0.42640144,0.21320072,0,0,0.21320072,0,0,0,0.21320072,0.21320072,0.21320072,0,0,0,0.21320072,0,0,0,0.21320072,0.21320072,0,0,0,0,0,0,0.42640144,0,0,0]'),
	('\x4be9a7a75182cd5cfa51607d1203cb09', '[0,0,0,0,0.5547002,0,0,0,0,0.2773501,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.2773501,0,0,0,0,0,0,0,0,0,0.5547002,0,0,0,0,0.2773501,0.2773501,0,0,0,0,0,0,0,0,0,0.2773501,0,0,0,0,0,0,0]'),
	('\x11d0b5ebc3abb9edc34bdff540974fe9', '[0,0,0,0.30151135,0,0,0,0,0.30151135,0,0.30151135,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.30151135,0,0.30151135,0,0,0,0.6030227,0,0,0,0,0,0,0,0,0,0,0,0,0.30151135,0,0,0,0,0,0,0,0,0.30151135,0,0,0]'),
	('\x6d92c0c31f684a8fa1342c9192401114', '[0,0,0,0,0,0,0.57735026,0,0,0,0,0,0,0.28867513,0,0,0,0,0,0.28867513,0,0,0,0.28867513,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.28867513,0,0.28867513,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.28867513,0,0.28867513,0,0.28867513,0,0,0]'),
	('\x8d4dff316721d4b9ed5db1bcc717ea8d', '[0,0,0,0,0.1714986,0,0,0.1714986,0,0.1714986,0,0,0,0.1714986,0,0,0,0,0,0,0.1714986,0,0,0.5144958,0.1714986,0,0.1714986,0.1714986,0,0,0,0.1714986,0,0.3429972,0,0.1714986,0,0,0,0,0.3429972,0.1714986,0.1714986,0,0,0,0,0.1714986,0,0.1714986,0.1714986,0.1714986,0,0.1714986,0,0,0,0,0,0,0,0,0,0]'),
	('\x8869154e8c2007d02e1fd99ef2c058e7', '[0.33333334,0,0,0,0,0,0,0,0.33333334,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0.33333334,0,0.6666667,0,0,0,0,0,0,0.33333334,0.33333334,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]');

SELECT pg_catalog.setval('frozen_schema.chunks_id_seq', 18, true);

SELECT pg_catalog.setval('frozen_schema.documents_id_seq', 15, true);

SELECT pg_catalog.setval('frozen_schema.messages_id_seq', 11, true);

ALTER TABLE ONLY frozen_schema.backlog
    ADD CONSTRAINT backlog_pkey PRIMARY KEY (chunk);

ALTER TABLE ONLY frozen_schema.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (id);

ALTER TABLE ONLY frozen_schema.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (id);

ALTER TABLE ONLY frozen_schema.documents
    ADD CONSTRAINT documents_source_excl EXCLUDE USING hash (source WITH =);

ALTER TABLE ONLY frozen_schema.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id);

ALTER TABLE ONLY frozen_schema.postings
    ADD CONSTRAINT postings_pkey PRIMARY KEY (term, chunk) INCLUDE (count, length);

ALTER TABLE ONLY frozen_schema.released_keys
    ADD CONSTRAINT released_keys_pkey PRIMARY KEY (key);

ALTER TABLE ONLY frozen_schema.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);

ALTER TABLE ONLY frozen_schema.texts
    ADD CONSTRAINT texts_pkey PRIMARY KEY (document);

ALTER TABLE ONLY frozen_schema.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (language);

ALTER TABLE ONLY frozen_schema.vectors
    ADD CONSTRAINT vectors_pkey PRIMARY KEY (key);

CREATE INDEX chunks_by_document ON frozen_schema.chunks USING btree (document, start) INCLUDE (id, key);

CREATE INDEX chunks_by_key ON frozen_schema.chunks USING btree (key) INCLUDE (id, document);

CREATE INDEX documents_by_fields ON frozen_schema.documents USING gin (fields jsonb_path_ops);

CREATE INDEX documents_warned ON frozen_schema.documents USING btree (id) WHERE warned;

CREATE INDEX messages_by_session ON frozen_schema.messages USING btree ("user", session, id);

CREATE INDEX postings_by_chunk ON frozen_schema.postings USING btree (chunk);

ALTER TABLE ONLY frozen_schema.backlog
    ADD CONSTRAINT backlog_chunk_fkey FOREIGN KEY (chunk) REFERENCES frozen_schema.chunks(id) ON DELETE CASCADE;

ALTER TABLE ONLY frozen_schema.chunks
    ADD CONSTRAINT chunks_document_fkey FOREIGN KEY (document) REFERENCES frozen_schema.documents(id) ON DELETE CASCADE;

ALTER TABLE ONLY frozen_schema.texts
    ADD CONSTRAINT texts_document_fkey FOREIGN KEY (document) REFERENCES frozen_schema.documents(id) ON DELETE CASCADE;
