"""Transcripts that are not in English. All the talk here is model-written."""

import random
import re
from pathlib import Path

import pandas as pd
import pytest

import tdt_torch as tdt
from tdt_torch.evaluation.reference import read_reference
from tdt_torch.text import languages
from tdt_torch.text.back_channels import only_back_channels
from tdt_torch.text.languages import detect_language, language_of
from tdt_torch.text.tokens import counted_words, tokenise
from tests.simulation import simulate
from tests.text.test_listing import listed, settings, shown, study

# Each language has a turn, the words that it must show, its names, and turns that say nothing.
TALK = {
    "de": (
        "Ich habe Ängste, weil Frau Amsel und Sabine mit meinen Kindern über die Arbeit streiten.",
        "angst kind arbeit streiten frau",
        "amsel sabine",
        "Ja, genau.|Mhm.|Ich verstehe.|Vielen Dank!",
    ),
    "nl": (
        "Ik ben alleen en ik droomde dat Sanne met de honden van mijn moeder naar het werk ging.",
        "alleen dromen hond moeder werk",
        "sanne",
        "Ja, precies.|Oké.|Dat klopt.|Dank je wel.",
    ),
    "es": (
        "Pues no duermo por el trabajo, y estoy solo porque Lucía se fue con mis hijos y mi madre.",
        "dormir trabajo solo hijo madre",
        "lucía",
        "Sí, claro.|Ajá.|De acuerdo.|Muchas gracias.",
    ),
    "fr": (
        "J’ai de l’angoisse au travail, et je ne dors pas depuis qu'Élodie est avec les enfants.",
        "angoisse travail dormir enfant",
        "élodie",
        "Oui, d’accord.|Euh...|Je vois.|Tout à fait.",
    ),
    "it": (
        "Ho paura dell'ansia, e non dormo da quando Giulia è con mia madre e con i bambini.",
        "paura ansia dormire madre bambino",
        "giulia",
        "Sì, certo.|Ehm.|Va bene.|Ho capito.",
    ),
    "pt": (
        "Eu não durmo por causa dos medos, e o João não ajuda a minha mãe com o trabalho.",
        "dormir causa medo ajuda mãe trabalho",
        "joão",
        "Sim, claro.|Uhum.|Está bem.|Muito obrigada.",
    ),
    "zh": (
        "（叹气）我因为工作的压力失眠了3天，王小明和陈老师也跟我妈妈吵架。",
        "工作 压力 失眠 妈妈 吵架 老师",
        "小明 王 陈",
        "嗯嗯。|好的，谢谢你。|不客气！|对，没错。",
    ),
    "ja": (
        "母との関係と仕事のストレスで不安です。鷹野さんと大和くんに相談しました。",
        "母 関係 仕事 ストレス 不安 相談",
        "鷹野 大和",
        "はい。|そうですね。|うんうん、なるほど。|ありがとうございます。",
    ),
}


def german_study(style=str):
    rows, lines = [], (Path(__file__).parent / "german_sessions.txt").read_text("utf-8")
    parts = re.split(r"(?m)^(.*):\n", lines)[1:]
    for session, (labels, talk) in enumerate(zip(parts[::2], parts[1::2], strict=True)):
        for turn, text in enumerate(talk.splitlines()):
            rows.append((session, ["counselor", "patient"][turn % 2], style(text), labels))
    return tdt.read_transcripts(
        pd.DataFrame(rows, columns=["session", "speaker", "text", "labels"])
    )


@pytest.fixture(scope="module")
def german_model():
    return tdt.train(german_study())


@pytest.mark.parametrize("code", TALK)
def test_a_language_is_found_cut_and_shown_without_its_names(code):
    text, words, names, _ = TALK[code]
    corpus = tdt.prepare(study([text]), settings())
    assert corpus.vocabulary.language == code
    assert shown(corpus) == set(words.split())
    assert set(names.split()) < set(corpus.vocabulary.words)


@pytest.mark.parametrize("code", TALK)
def test_a_language_has_its_own_back_channels(code):
    text, words, _, quiet = TALK[code]
    texts, language = [text, words.split()[0], *quiet.split("|")], language_of(code)
    found = only_back_channels(tokenise(texts, language), language)
    assert found.tolist() == [False, False, True, True, True, True]


@pytest.mark.parametrize("code", TALK)
def test_a_reference_is_cut_as_the_transcripts_are(code, tmp_path):
    text, language = TALK[code][0], language_of(code)
    (tmp_path / "reference.txt").write_text(text, "utf-8")
    tokens = tokenise([text], language, drop_notes=False)
    (document,) = read_reference(str(tmp_path / "reference.txt"), code)
    assert document == [tokens.types[at] for at in tokens.ids]


@pytest.mark.parametrize(
    ("code", "text", "words"),
    [
        ("id", "Saya tidak bisa tidur karena ibu saya sakit dan saya takut.", {"tidur", "takut"}),
        ("th", "ฉันนอนไม่หลับเพราะเครียดเรื่องครอบครัว", {"เครียด", "ครอบครัว"}),
        ("ko", "저는 요즘 잠 때문에 그리고 직장 스트레스 때문에 힘들어요.", {"직장", "스트레스"}),
    ],
)
def test_other_languages_work_by_the_same_libraries(code, text, words):
    corpus = tdt.prepare(study([text] * 3), settings())
    assert corpus.vocabulary.language == code
    assert words <= shown(corpus)
    assert corpus.vocabulary.removed["stop word"]


@pytest.mark.parametrize("style", [str, str.lower])
def test_german_sessions_show_their_nouns_and_no_name(style):
    corpus = tdt.prepare(german_study(style))
    topics = tdt.analyse(tdt.train(corpus), corpus, resample=False).topics
    assert {"schlaf", "mutter", "arbeit"} < set(topics[topics["rank"] <= 3]["word"])
    names = {"brandt", "jürgen", "amsel", "leyla"}
    assert names < set(corpus.vocabulary.words)
    everything = tdt.prepare(german_study(style), settings())
    names |= {"annika", "yilmaz", "leipzig", "vogel", "thomas", "zorvane", "wolfgang"}
    assert not names & shown(everything)


def test_a_german_noun_of_one_session_needs_an_article():
    filler = "Ich bin heute sehr müde und ich weiß nicht warum."
    texts = ["Ich streite mit Amsel über den Garten."]
    assert listed(texts, others=9, filler=filler) == {"garten", "streit", "müde"}


def test_an_article_does_not_vouch_for_a_german_surname():
    assert listed(["Der Müller ist krank, und ich mache die Arbeit vom Müller."]) == {
        "krank",
        "arbeit",
    }


def test_a_speakers_name_is_cut_as_the_talk_is():
    texts = ["我今天和小明一起散步了，然后我们回家休息。"]
    assert "小明" in listed(texts)
    assert "小明" not in listed(texts, speakers=["王小明"])


def test_made_up_words_stay_english():
    dice = random.Random(0)
    syllables = [c + v for c in "bdgklmnrtvz" for v in "aeiou"]
    for texts in (
        simulate(0, sessions=3)["text"].tolist(),
        ["".join(dice.choices(syllables, k=3)) for _ in range(300)],
        ["".join(dice.choices(syllables, k=dice.choice([1, 1, 3]))) for _ in range(300)],
        [f"w{dice.randrange(99)} topic{dice.randrange(5)}" for _ in range(300)],
        ["Lorem ipsum dolor sit amet, ut labore et dolore magna aliqua."] * 9,
        ["sleep pillow wine", "alpha beta gamma"],
    ):
        assert tdt.prepare(study(texts[:100]), settings()).vocabulary.language == "en"
    assert detect_language([]) is None


def test_english_talk_does_not_load_the_identifier(monkeypatch):
    monkeypatch.delattr(languages, "_identifier")
    assert tdt.prepare(tdt.read_transcripts()).vocabulary.language == "en"


def test_a_language_can_be_named_and_a_wrong_code_is_refused():
    english = tdt.train(german_study(), settings(language="en"))
    assert "nächten" in english.vocabulary.words
    assert len(tdt.analyse(english, german_study(), resample=False).turns) == 31
    for code in ("jp", "German"):
        with pytest.raises(tdt.InputError, match="ISO 639-1"):
            tdt.prepare(german_study(), settings(language=code))


def test_a_model_refuses_transcripts_in_another_language(german_model):
    assert len(tdt.analyse(german_model, study([TALK["de"][0]]), resample=False).turns) == 1
    for code, transcripts in {"en": tdt.read_transcripts(), "nl": study([TALK["nl"][0]])}.items():
        with pytest.raises(tdt.InputError, match=f"language {code}, and the model's were in de"):
            tdt.analyse(german_model, transcripts)


def test_a_users_own_words_are_counted_as_the_talk_is():
    corpus = tdt.prepare(
        german_study(), settings(extra_stop_words=["Nächte"], not_names=["Leipzig"])
    )
    assert "nacht" not in corpus.vocabulary.words
    assert "leipzig" in shown(corpus)
    assert counted_words("Gibt's Mütter?", language_of("de")) == ["geben", "mutter"]
