import re
import string

import numpy as np
import pandas as pd

posts = pd.read_csv("posts.csv")
STOPWORDS = {"a", "the", "is", "at"}
word_index = {w: i + 1 for i, w in enumerate("dog running fast two kids play café open now".split())}
MAX_WORDS = 6


def clean_text(text):
    text = text.lower()
    text = re.sub(r"https?://\S+|www\.\S+", "", text)
    text = text.translate(str.maketrans("", "", string.punctuation))
    words = [w for w in text.split() if w not in STOPWORDS and not w.isdigit()]
    return " ".join(words)


def vectorise(text, target):
    words = clean_text(text.decode("utf8")).split(" ")
    ids = [word_index[w] for w in words if w in word_index][:MAX_WORDS]
    ids = np.pad(ids, (0, MAX_WORDS - len(ids)))
    return ids, int(target == b"spam")
