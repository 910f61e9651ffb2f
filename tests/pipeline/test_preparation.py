import tdt_torch as tdt
from tdt_torch.pipeline import preparation


def test_training_and_then_analysing_tokenises_once_unless_the_text_changes(monkeypatch):
    calls, real = [], preparation.tokenise
    monkeypatch.setattr(preparation, "tokenise", lambda *given: calls.append(1) or real(*given))
    transcripts = tdt.read_transcripts()
    model = tdt.train(transcripts)
    before = tdt.analyse(model, transcripts, resample=False).metrics["tokens"]
    assert len(calls) == 1
    transcripts.turns.loc[0, "text"] += " Wine and beer."
    assert tdt.analyse(model, transcripts, resample=False).metrics["tokens"] == before + 2


def test_a_model_saves_the_settings_that_its_corpus_was_prepared_with():
    transcripts = tdt.read_transcripts()
    unusual = tdt.load_settings("text.drop_notes=false", "text.min_turn_words=4")
    corpus = tdt.prepare(transcripts, unusual)
    assert tdt.train(corpus).settings.text == unusual.text
    model = tdt.train(corpus, tdt.load_settings("seed=3"))
    assert (model.settings.text, model.settings.seed) == (unusual.text, 3)
    from_corpus, from_text = (tdt.analyse(model, x, resample=False) for x in (corpus, transcripts))
    assert from_corpus.turns.equals(from_text.turns)
