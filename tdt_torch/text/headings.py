"""What the heading of a metadata column says of its content, in the tested languages."""

import re
import unicodedata


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLIENTS = _words("""
    client patient participant subject case couple family child student interviewee pid mrn
    klient klientin patientin proband teilnehmer cliente paciente paziente patiente participante
    deelnemer 来访者 患者 病人 クライアント クライエント
""")
PEOPLE = (CLIENTS - {"subject", "case", "mrn"}) | _words("""
    therapist psychotherapist counselor counsellor clinician psychologist psychiatrist doctor
    physician gp nurse provider practitioner analyst coach supervisor interviewer coder rater
    transcriber transcriptionist author referrer worker keyworker caseworker staff trainee speaker
    person partner spouse wife husband mother father parent guardian carer caregiver kin who by
    name surname forename firstname lastname fullname nickname username initials
    therapeut therapeutin behandler behandelaar terapeuta therapeute psicologo psychologue
    vorname nachname naam achternaam voornaam nombre apellido apellidos nom prenom nome cognome
    sobrenome 咨询师 治疗师 医生 姓名 名字 氏名 名前 セラピスト カウンセラー 担当者
""")
# These words leave `client_first_name` a person, where `client_age` is none.
OF_A_PERSON = _words("""
    id code no nr num number first last given full middle maiden sur s of next the lead primary
    main co treating assigned referring seen referred coded rated transcribed social key de del du
""")
CATEGORIES = _words("""
    site clinic centre center hospital ward service location place city town state region county
    country nationality language ethnicity race religion month season day weekday diagnosis
    disorder problem condition arm group cohort wave phase stage treatment therapy approach school
    orientation modality method model intervention drug medication gender sex status occupation
    education severity quality type category setting instrument scale
    diagnose diagnostico diagnostic diagnosi gruppe groep grupo groupe gruppo standort monat
    组别 分组 诊断 疗法 流派 性别 地点 群 診断 療法 性別 施設
""")
MEASURES = _words("""
    score total sum mean count duration length ms seconds minutes words tokens income salary cost
    fee time timestamp steps weight days weeks months rating
""")
DATES = _words("date datum fecha data day 日期 日付")
SESSION_DATES = _words("session visit appointment recorded recording sitzung sesion seance")
BIRTH = re.compile(
    r"birth|\b(?:[dy]ob|d o b|born|bday|geb)\b|gebur|geboor|nacim|naiss|nasc|生[日年]|出生"
)
CONTACT = re.compile(
    r"\b(?:(?:tele|cell)?phone|tel|telefo\w+|mobile|handy|fax|e?mail|courriel|correo|ad+res+e?"
    r"|street|post ?code|postal|zip|zipcode|plz|direccion|indirizzo|endereco)\b|电话|電話|地址|住所"
)
RECORD = re.compile(
    r"\b(?:mrn|ssn|nhs|bsn|cpf|dni|nif|ehr|emr|record|chart|insurance|passport|medicare|medicaid"
    r"|social security|account|dossier)\b|(?:fall|akten|patienten|versicherten)n|病历|カルテ"
)
FREE_TEXT = _words("""
    note notes comment comments remark remarks memo summary description quote quotes narrative
    title notiz notizen bemerkung bemerkungen kommentar opmerking opmerkingen notities nota notas
    comentario comentarios observaciones observacoes commentaire commentaires remarques commento
    备注 備考 メモ
""")


def heading_words(heading: str) -> list[str]:
    """The words of `clientName`, `client_name` or `Prénom 2`, in lower case and unaccented."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFC", plain).lower())


def names_one_of(words: list[str], people: frozenset[str]) -> bool:
    """Whether a heading's words stand for one of these people, and not for a fact about them."""
    return bool(people.intersection(words)) and set(words) <= people | PEOPLE | OF_A_PERSON
