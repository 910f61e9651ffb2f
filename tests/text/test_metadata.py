"""Which metadata and which session ids a run may show."""

from dataclasses import replace

import pandas as pd
import pytest

import tdt_torch as tdt
from tdt_torch.text.privacy import session_titles, without_people


def study(ids=None, **columns):
    ids = ids or range(len(next(iter(columns.values()))))
    turns = pd.DataFrame({"session": ids, "speaker": "patient", "text": "Hello."})
    speakers = frozenset({"Ann Vexley (CBT clinic)", "Sleep Clinic"})
    metadata = pd.DataFrame(columns, index=turns.index)
    return replace(tdt.read_transcripts(turns), metadata=metadata, speaker_names=speakers)


def cases(table):
    return [tuple(row.strip().split(": ", 1)) for row in table.strip().splitlines()]


KEPT = """
    diagnosis: MS|PTSD|MS
    dx: MS|GAD|MS
    diagnosis: Major depressive disorder, recurrent|Graves disease|Generalised anxiety disorder
    site: Georgia|Virginia|Charlotte
    where: Georgia|Jordan|Georgia
    month: April|May|June
    intake: April|May|May
    school: CBT|Sleep hygiene|Rogerian
    medication: Sertraline|Citalopram|none
    mi_quality: high|low|
    ethnicity: White|Black|Asian
    therapist_gender: Male|Female|Male
    client_age: 34|61|
    alliance: 4.5|-0.333333333333|n/a
    phq9: 3|21|10
    session_number: 1|2|3
    duration_ms: 3012345|2987654|3104441
    date: 2024-01-05|2024-01-12|2024-02-01 14:30:00
    when: 05/01/2024|12 Jan 2024|20240119
    session_date: 1998-01-05|2024-01-12|2024-02-01
    date: 45296|45303|45310
    phone_use_minutes: 120|45|300
    year: 1975|1999|2012
    client: c01|P-17|Client 4
    therapist: A|Therapist B|12
    partner: yes|no|no
    phone: yes|no|no
    mode: phone|video|in person
"""
NUMBERED = """
    therapist: Okafor|Baker|baker
    Therapist: Thistle|Pebble|Pebble
    therapist: JB|MS|MS
    client_name: Ngaire|Hope|Hope
    clientFirstName: april|may|may
    Therapeutin: Vogel|Koch|Koch
    seen_by: Lark|Dr Okafor|Dr Okafor
    assigned: Marrowgate|Okafor|Okafor
    column_3: Grace|Mark|Mark
    misc: ok|ring Ferdinand|ring Ferdinand
    source: self|Dr Okafor|Dr Okafor
    group: waiting list|Vexley's|Vexley's
    site: North|Alice Nguyen|Alice Nguyen
    mrn: 4821|9917|9917
    client_id: 4482913|5510021|5510021
    key: AB-448291|AB-551002|AB-551002
    patient_id: 943 476 5919|401 023 2137|401 023 2137
"""
DROPPED = """
    notes: |seemed low|ok
    extra: She said "I cannot go on"||
    extra: rang twice about the housing form|late because of the bus|brought her sister along
    extra: 她说最近和丈夫吵架以后一直睡不着觉|来访者提到了母亲的病情|
    extra: ann@example.org||
    extra: call 0161 496 0123||
    extra: +44 7700 900123|(555) 010-4477|
    extra: 07700900123|07700900124|07700900125
    extra: SW1A 1AA|M1 1AE|M1 1AE
    extra: 12 Acacia Avenue|Hauptstraße 5|
    audio: ann_lee_01.wav|bo_01.wav|bo_02.wav
    phone: 5550104|5550104|5550177
    zip: 90210|90210|10001
    dob: 1984-03-02|1984-03-02|1985-11-30
    Geburtsdatum: 02.03.1984|02.03.1984|30.11.1985
    birth_date: 30743|30743|31381
    year_of_birth: 1984|1984|1985
    d: 1954-03-02|1984-03-02|2001-11-30
    record_no: 4821|9917|1203
"""


@pytest.mark.parametrize(("name", "cells"), cases(KEPT))
def test_categories_scores_dates_and_study_codes_stay(name, cells):
    safe = without_people(study(**{name: cells.split("|")}))
    assert safe.metadata.to_dict("list") == {name: cells.split("|")}
    assert safe.left_out == {}


@pytest.mark.parametrize(("name", "cells"), cases(NUMBERED))
def test_people_and_their_record_numbers_are_numbered(name, cells):
    safe = without_people(study(**{name: [*cells.split("|"), ""]}))
    assert safe.metadata[name].tolist() == [f"{name} 1", f"{name} 2", f"{name} 2", ""]
    assert [reason.endswith(f"numbering the column {name}") for reason in safe.left_out] == [True]
    assert without_people(safe).metadata.equals(safe.metadata)


@pytest.mark.parametrize(("name", "cells"), cases(DROPPED))
def test_free_text_and_personal_details_are_left_out_by_name(name, cells):
    transcripts = study(**{name: cells.split("|")})
    safe = without_people(transcripts)
    assert list(safe.metadata) == []
    assert [reason.endswith(f"dropping the column {name}") for reason in safe.left_out] == [True]
    assert list(without_people(transcripts, not_names=[name]).metadata) == [name]


def test_a_date_that_never_changes_for_a_client_is_no_date_of_a_session():
    fixed, moving = ["2010-03-02"] * 2 + ["2011-05-09"], ["2024-01-05", "2024-01-12", "2024-01-05"]
    safe = without_people(study(client=["1", "1", "2"], a=fixed, b=moving))
    assert list(safe.metadata) == ["client", "b"]


def test_the_report_shows_only_ids_that_are_too_short_to_identify_anyone():
    private = ["Mrs Kowalski", "Nguyen_3", "02.03.1984", "840302", "1984", "555-0104", "M4482913"]
    titles = session_titles(study([*private, "s01", "Session 12", "007"]))
    assert titles[:7] == [f"Session {number}" for number in range(1, 8)]
    assert titles[7:] == ["Session 8 (s01)", "Session 9 (Session 12)", "Session 10 (id 007)"]
