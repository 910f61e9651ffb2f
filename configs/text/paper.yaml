# The paper's preprocessing.
drop_light_words: false
min_turns: 5
drop_commonest: 100
min_turn_words: 2
