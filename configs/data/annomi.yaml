# AnnoMI as published, simple or full: github.com/uccollab/AnnoMI. Set data.path to your copy.
preset: annomi
session_column: transcript_id
speaker_column: interlocutor
text_column: utterance_text
turn_column: utterance_id
labels_column: topic
no_label: [unidentifiable]
