import logging

import pytest
from kit import WordEmbedder, write

from ragkit import Document, Library, ModelError
from ragkit.indexes.analysis.languages import all_english, language_of
from ragkit.inference import defaults

GERMAN = (
    "Die Elternzeit dauert zwanzig Wochen und wird voll bezahlt. "
    "Wer ein Notebook verliert, meldet das sofort bei der Sicherheitsabteilung. "
    "Die Übernachtung in einem Hotel darf höchstens 140 Euro kosten."
)
CHINESE = "产品的保修期为两年。电池不在保修范围内。退货须在三十天内办理。"
THAI = "สินค้ารับประกันสองปี แบตเตอรี่ไม่อยู่ในการรับประกัน คืนสินค้าได้ภายในสามสิบวัน"
ENGLISH = "The office opens at nine, and the canteen is on the second floor of the building."


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (ENGLISH, "english"),
        (GERMAN, "german"),
        (CHINESE, "other"),
        ("Le congé parental dure vingt semaines et il est payé par la société.", "french"),
        ("El permiso de los padres dura veinte semanas y lo paga la empresa.", "spanish"),
        ("Отпуск по уходу за ребёнком длится двадцать недель.", "russian"),
        ("مدة إجازة الوالدين عشرون أسبوعاً", "arabic"),
        ("Doğum izni yirmi hafta sürer ve çalışanın maaşı ayrıca bankaya yatırılır.", "turkish"),
        ("Urlop rodzicielski trwa dwadzieścia tygodni oraz jest całkowicie płatny.", "other"),
        ("Cuti yang diberikan untuk orang tua adalah dua puluh minggu dengan gaji.", "other"),
        ("Die casting machines need die lubricant weekly", "english"),
        ("worker started listening retrying connection failed again soon\n" * 30, "english"),
        ("Δt", "english"),
        ("使用 apt-get install 命令安装软件包, 然后运行 systemctl restart nginx。", "other"),
        ("def area(r):\n    return pi * r ** 2\n" * 20, "english"),
        ("part,qty\nbolt,4\nnut,9\n" * 20, "english"),
        ("Ask José Núñez, Søren Ørsted or 李明 about the α and β rates.", "english"),
        ("", "english"),
    ],
)
def test_language_is_told_by_script_and_stop_words(text, language):
    assert language_of(text) == language


@pytest.mark.parametrize(
    ("query", "source"),
    [
        ("Übernachtungen", "de"),
        ("contratos", "es"),
        ("informacion", "es"),
        ("informaciones", "es"),
        ("istanbul", "tr"),
        ("договором", "ru"),
        ("الكتاب", "ar"),
        ("opening", "en"),
        ("保修", "zh"),
        ("有給休暇", "ja"),
        ("휴가", "ko"),
        ("ประกัน", "th"),
        ("छुट्टी", "hi"),
        ("2018", "mixed"),
        ("FY2018", "mixed"),
        ('"einem Hotel darf"', "de"),
        ('"office opens"', "en"),
    ],
)
def test_keywords_match_in_each_language_of_one_index(library, query, source):
    texts = {
        "de": GERMAN,
        "es": "El contrato de la empresa se firma en la oficina con la información.",
        "tr": "Ofisimiz İstanbul şehrinde",
        "ru": "Стороны подписали договоры в прошлом году.",
        "ar": "قرأت كتاب التاريخ في المدرسة",
        "en": ENGLISH,
        "zh": CHINESE,
        "ja": "年次有給休暇は二十日です。",
        "ko": "연차 휴가는 이십 일입니다.",
        "th": "สินค้ามีการรับประกันสองปี",
        "hi": "कर्मचारी को बीस दिन की छुट्टी मिलती है।",
        "mixed": "Budget for FY2018",
    }
    library.add(Document(text, source=name) for name, text in texts.items())
    assert library.search(query, mode="keyword", rerank=False)[0].source == source


def test_a_stop_word_of_one_language_is_still_a_word_of_another(library):
    library.add([Document(GERMAN, "de"), Document("This is how the war ended for them.", "en")])
    for query in ("How did the war go?", "war memorial"):
        assert library.search(query, mode="keyword", rerank=False)[0].source == "en"


@pytest.mark.parametrize("query", ["WHO rules", "rules on vitamin A", "T rules"])
def test_a_stop_word_in_capitals_is_searched(library, query):
    library.add([Document("vitamin B C D rules", "1"), Document("WHO vitamin A T rules", "2")])
    assert library.search(query, mode="keyword", rerank=False)[0].source == "2"


@pytest.mark.parametrize(
    ("query", "passages", "english"),
    [
        ("Wie lange gilt die Garantie?", [GERMAN, *[ENGLISH] * 9], False),
        ("When does it open?", [ENGLISH, CHINESE * 5], True),
        ("Who is 李明?", [ENGLISH], True),
        ("办公室几点开门", [ENGLISH * 5], False),
    ],
)
def test_the_query_and_its_best_hit_choose_the_models(query, passages, english):
    assert all_english(query, passages) == english


@pytest.fixture
def hub(monkeypatch):
    """Scripted embedders under the hub's names. The multilingual one has a smaller window."""
    embedders = {
        defaults.EMBEDDER: WordEmbedder(defaults.EMBEDDER, max_tokens=40),
        defaults.MULTILINGUAL_EMBEDDER: WordEmbedder(defaults.MULTILINGUAL_EMBEDDER, max_tokens=12),
        defaults.OTHER_SCRIPTS_EMBEDDER: WordEmbedder(defaults.OTHER_SCRIPTS_EMBEDDER),
    }
    monkeypatch.setattr("ragkit.indexes.index.get_embedder", lambda name, threads: embedders[name])
    monkeypatch.setattr("ragkit.indexes.settings.OnnxEmbedder", WordEmbedder)
    monkeypatch.setattr(WordEmbedder, "revision", None, raising=False)
    return embedders


def test_most_of_a_new_folder_decides_on_the_embedder(hub, folder):
    write(folder, {"a.txt": ENGLISH, "b.txt": GERMAN, "c.txt": GERMAN + " Danke."})
    with Library(folder) as library:
        report = library.sync()
        assert (report.added, report.updated, report.warnings) == (3, 0, [])
        assert library.status().embedder == defaults.MULTILINGUAL_EMBEDDER
        assert library.sync().unchanged == 3
    assert hub[defaults.EMBEDDER].embedded == []
    assert max(len(text.split()) for text in hub[defaults.MULTILINGUAL_EMBEDDER].embedded) <= 12


@pytest.mark.parametrize(
    ("texts", "chosen"),
    [
        ([THAI, THAI * 2, CHINESE], defaults.OTHER_SCRIPTS_EMBEDDER),
        ([GERMAN, THAI, CHINESE], defaults.MULTILINGUAL_EMBEDDER),
    ],
)
def test_main_script_chooses_among_the_multilingual_embedders(hub, folder, tmp_path, texts, chosen):
    files = {f"{number}.txt": text for number, text in enumerate(texts)}
    with Library(write(folder, files)) as synced, Library(index=tmp_path / "added") as added:
        synced.sync()
        added.add(Document(text, source) for source, text in files.items())
        assert synced.status().embedder == added.status().embedder == chosen


def test_an_index_keeps_its_embedder_when_the_default_changes(hub, folder, monkeypatch):
    with Library(write(folder, {"de.txt": GERMAN})) as library:
        library.sync()
    former = defaults.MULTILINGUAL_EMBEDDER
    monkeypatch.setattr(defaults, "MULTILINGUAL_EMBEDDER", "maker/newer")
    with Library(write(folder, {"zh.txt": CHINESE})) as library:
        assert not library.sync().warnings
        assert (library.status().embedder, library.status().documents) == (former, 2)


def test_a_few_foreign_files_leave_the_embedder_english(hub, folder):
    write(folder, {"a.txt": GERMAN, "b.txt": ENGLISH, "c.txt": ENGLISH + " Thanks."})
    with Library(folder) as library:
        library.sync()
        assert library.status().embedder == defaults.EMBEDDER


def test_a_sync_stopped_after_the_choice_is_split_again_by_the_next(hub, folder, monkeypatch):
    write(folder, {"a.txt": GERMAN})
    with Library(folder) as library:
        with monkeypatch.context() as patch:
            patch.setattr(hub[defaults.MULTILINGUAL_EMBEDDER], "count_tokens", lambda _: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                library.sync()
        assert library.sync().warnings == []
    assert max(len(text.split()) for text in hub[defaults.MULTILINGUAL_EMBEDDER].embedded) <= 12


def test_first_added_documents_decide_on_the_embedder(hub, tmp_path):
    with Library(index=tmp_path) as library:
        library.add([Document(CHINESE * 3, "zh"), Document(ENGLISH, "en")])
        assert library.status().embedder == defaults.MULTILINGUAL_EMBEDDER
        assert library.add(Document(CHINESE * 3, "zh")).unchanged == 1


def test_a_named_embedder_stays_when_it_is_not_named_again(hub, folder):
    write(folder, {"a.txt": GERMAN})
    with Library(folder, embedder=hub[defaults.EMBEDDER]) as library:
        library.sync(embed="none")
    with Library(folder) as library:
        assert library.sync().warnings == []
        assert library.status().embedder == defaults.EMBEDDER


def test_an_index_with_english_vectors_says_when_it_has_outgrown_them(hub, folder):
    with Library(write(folder, {"a.txt": ENGLISH})) as library:
        library.sync()
        write(folder, {"b.txt": GERMAN, "c.txt": CHINESE})
        assert "knows only English" in library.sync().warnings[0]
        assert library.status().embedder == defaults.EMBEDDER
        assert library.sync().warnings == []


def test_added_documents_that_outgrow_english_vectors_say_so(hub, tmp_path):
    with Library(index=tmp_path) as library:
        library.add([Document(ENGLISH, "a"), Document(ENGLISH + " Thanks.", "b")])
        assert library.add(Document(GERMAN, "c")).warnings == []
        more = [Document(GERMAN + " Danke.", "d"), Document(GERMAN + " Bitte.", "e")]
        assert "knows only English" in library.add(more).warnings[0]
        assert library.add(more).warnings == []


@pytest.fixture
def no_reader(monkeypatch):
    monkeypatch.setattr(
        "ragkit.answerer.get_reader", lambda *_: pytest.fail("the reader was loaded")
    )


@pytest.mark.usefixtures("no_reader")
def test_other_languages_are_answered_by_real_models_with_no_setting(folder):
    with Library(write(folder, {"de.txt": GERMAN, "zh.txt": CHINESE})) as library:
        answer = library.ask("Wie teuer darf ein Hotelzimmer sein?")
        assert answer.text == "Die Übernachtung in einem Hotel darf höchstens 140 Euro kosten."
        assert answer.citations[0].status == "quoted"
        assert library.ask("保修期是多久？").text == "产品的保修期为两年。"
        assert library.ask("Wer hat die Oper komponiert?").abstained
        assert library.status().embedder == defaults.MULTILINGUAL_EMBEDDER
        assert library.search("warranty period", mode="dense", rerank=False)[0].source == "zh.txt"


@pytest.mark.usefixtures("no_reader")
def test_without_the_multilingual_reranker_words_decide_and_a_warning_says_so(
    library, monkeypatch, caplog
):
    def absent(model, threads):
        assert model == defaults.MULTILINGUAL_RERANKER
        raise ModelError("It is not on this machine.")

    monkeypatch.setattr("ragkit.retrievers.rerankers.OnnxReranker", absent)
    library.add(Document(GERMAN, "de"))
    with caplog.at_level(logging.WARNING):
        answer = library.ask("Wie lange dauert die Elternzeit?")
    assert answer.text == "Die Elternzeit dauert zwanzig Wochen und wird voll bezahlt."
    assert answer.hits[0].relevance is None
    assert caplog.text.count("are not reranked. It is not on this machine.") == 1
    assert library.ask("Wer hat die Oper in Wien komponiert?", rerank=False).abstained
