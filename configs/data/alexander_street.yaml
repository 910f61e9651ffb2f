# Alexander Street's Counseling and Psychotherapy Transcripts. Set data.path to the folder of
# .txt files, and data.labels to the metadata CSV unless it lies in that folder.
preset: alexander_street
session_column: file_name
subjects_column: Psyc_Subjects
symptoms_column: Symptoms
