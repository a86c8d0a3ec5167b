"""Mending a text, as `docs/format-2.md` gives it. It uses none of Parabel's code."""

import math
from dataclasses import dataclass

import numpy as np

from tests.released.tokens import endings_slot, near_keys, term, tokens_of, typo_chance


class Lexicon:
    def __init__(self, facts, arrays):
        n_labels = facts["n_labels"] - facts.get("n_added_labels", 0)
        self.arrays = arrays
        self.n_texts = facts["n_rows"] + n_labels * facts["settings"]["label_text"]
        self.words = {key: word for word, key in enumerate(arrays["lexicon.terms"].tolist())}
        self.counts, self.idf = arrays["lexicon.counts"].tolist(), arrays["lexicon.idf"].tolist()
        self.forest = dict(
            zip(arrays["vocabulary.terms"].tolist(), arrays["vocabulary.idf"].tolist(), strict=True)
        )

    def spelling(self, word):
        start, stop = self.arrays["lexicon.offsets"][word : word + 2]
        return self.arrays["lexicon.data"][start:stop].tobytes().decode()

    def letters(self, word):
        return tokens_of(self.spelling(word))[0].letters

    def count(self, key):
        if key in self.words:
            return self.counts[self.words[key]]
        if key not in self.forest:
            return 0.0
        if abs(self.forest[key] - 0.6 * (math.log((1 + self.n_texts) / 2) + 1)) < 2e-6:
            return 1.0
        return max((1 + self.n_texts) * math.exp(1 - self.forest[key]) - 1, 1.0)

    def near(self, letters):
        buckets, found = self.arrays["near.buckets"], []
        for key in near_keys(letters):
            bucket, most = (key >> 32) * (len(buckets) - 1) >> 32, min(len(found) + 16, 64)
            for at in range(buckets[bucket], buckets[bucket + 1])[:256]:
                bits, length = divmod(int(self.arrays["near.tags"][at]), 32)
                word = int(self.arrays["near.words"][at])
                is_alike = bits == key % 2048 and abs(length - len(letters)) <= 3
                if is_alike and word not in found and len(found) < most:
                    found.append(word)
        return found

    def guess(self, letters, own, count, options):
        """It offers the near words, and gives the likeliest and its likelihood."""
        guesses = []
        for word in (word for word in self.near(letters) if word != own):
            meant, form = self.letters(word), 0.0
            chance, slot = typo_chance(letters, meant), endings_slot(letters, meant)
            if slot is not None:
                form = int(self.arrays["lexicon.endings"][slot]) / 255
                shorter, longer = sorted([letters, meant], key=len)
                is_stem = len(shorter) > 3 and longer.startswith(shorter)
                chance = max(chance, 0.0003 * is_stem, 0.03 * form**2)
            guesses.append((word, chance * self.counts[word], form))
        best, most, _ = max([(None, 0.0, 0.0), *guesses], key=lambda guess: guess[1])
        for word, likelihood, form in guesses:
            offer(
                options, word, max(0.95 * (likelihood / max(most, count, 1e-20)) ** 0.5, 0.9 * form)
            )
        return best, most

    def split(self, letters, count):
        best = 0, count
        for cut in range(1, len(letters)) if len(letters) > 3 else ():
            missing = max(3 - min(cut, len(letters) - cut), 0)
            worth = min(self.count(term(letters[:cut])), self.count(term(letters[cut:])))
            if worth * 0.3**missing > best[1] and (count <= 10 or not missing):
                best = cut, worth * 0.3**missing
        return best

    def rough_split(self, letters):
        best, sizes = (0, 0.0), range(len(letters) - 4, 2, -1)
        at_end = [(len(letters) - n, letters[-n:], letters[:-n]) for n in sizes]
        for cuts in (at_end, [(n, letters[:n], letters[n:]) for n in sizes]):
            for cut, known, rest in [one for one in cuts if self.count(term(one[1])) > 1][:1]:
                worth = min(self.count(term(known)), self.guess(rest, None, 0, [])[1])
                best = (cut, worth) if worth > best[1] else best
        return best


def offer(options, word, quality):
    quality = float(np.float32(quality))
    if word is not None and quality > max(dict(options).get(word, 0), 0.35):
        others = [option for option in options if option[0] != word]
        options[:] = sorted([*others, (word, quality)], key=lambda option: -option[1])[:6]


@dataclass
class Group:
    options: list  # of a word and its quality
    idf: float
    token: int
    is_number: bool
    n_times: int = 1

    @property
    def weight(self):
        return self.idf * (1 + math.log(self.n_times))


class Mending:
    """Of one normalised text."""

    def __init__(self, lexicon, text):
        self.lexicon, self.tokens = lexicon, tokens_of(text)
        self.groups, self.n_mended, self.n_unknown, self.evidence = [], 0, 0, -12.0
        self.text, done, before, is_joined = "", 0, None, False
        for i, token in enumerate(self.tokens[:32]):
            after = None if is_joined else self._joined(i)
            is_kept = token.whole in lexicon.forest
            reading, joins = self._mend(i, is_kept, before, after, is_joined)
            if reading is not None:
                self.text += text[done : token.stop if is_kept else token.start]
                self.text, done = self.text + (" " if is_joined else f" {reading} "), token.stop
            before, is_joined = after, joins
        self.text += text[done:]
        for i, token in enumerate(self.tokens[32:], 32):
            if token.term in lexicon.words:
                self._add(i, [(lexicon.words[token.term], 1.0)])

    def _joined(self, i):
        pair = self.tokens[:32][i : i + 2]
        if [token.kind for token in pair] != ["L", "L"]:
            return None
        return self.lexicon.words.get(term(pair[0].letters + pair[1].letters))

    def _mend(self, i, is_kept, before, after, is_joined):
        """What the token is read as, or None if it stays; and whether that takes in the next."""
        lexicon, token, options = self.lexicon, self.tokens[i], []
        word, count = lexicon.words.get(token.term), lexicon.count(token.term)
        count = max(count, lexicon.count(token.whole) * is_kept)
        is_respelt = count > 0 and not is_kept and token.kind != "U"
        reading = self._spell(word, token.letters) if is_respelt else None
        for option in ((word, 1), (before, 0.95), (after, 0.95)):
            offer(options, *option)
        joins = after is not None and lexicon.counts[after] > 2 * min(
            count, lexicon.count(self.tokens[i + 1].term)
        )
        if is_joined or joins:
            reading = lexicon.spelling(before if is_joined else after)
        elif token.kind == "L" and 1 < len(token.letters) < 32:
            mended, count = self._correct(i, word, count, options)
            reading, self.n_mended = mended or reading, self.n_mended + bool(mended)
        self.n_unknown += count == 0 and not options
        if count > 0:
            n_letters, n_symbols = len(token.letters), 10 if token.kind == "N" else 26
            chance = math.log(n_symbols) * (4 if token.kind == "U" else n_letters)
            self.evidence = min(max(self.evidence, math.log(count / lexicon.n_texts) + chance), 12)
        self._add(i, options)
        return reading, joins

    def _correct(self, i, word, count, options):
        lexicon, letters, least = self.lexicon, self.tokens[i].letters, max(count, 0.0005)
        best, likelihood = lexicon.guess(letters, word, count, options)
        cut, worth = lexicon.split(letters, count)
        if count == 0 and cut == 0 and not options:
            cut, worth = lexicon.rough_split(letters)
        if 0.008 * worth > max(likelihood, least):
            return self._split(i, cut, options), 0.008 * worth
        if likelihood > least:
            lexicon.guess(lexicon.letters(best), best, 1e20, options)
            return lexicon.spelling(best), likelihood
        if 0 < count < worth and min(cut, len(letters) - cut) > 2:
            self._split(i, cut, options)
        return None, max(count, likelihood)

    def _split(self, i, cut, options):
        """It adds the first part's group, and leaves the second's in `options`."""
        lexicon, letters, wholes, readings = self.lexicon, self.tokens[i].letters, options[:2], []
        for part in (letters[:cut], letters[cut:]):
            if readings:
                self._add(i, options)
            word, count, options[:] = lexicon.words.get(term(part)), lexicon.count(term(part)), []
            for option in [(word, 0.95), *wholes]:
                offer(options, *option)
            if len(part) > 2:
                best, likelihood = lexicon.guess(part, word, count, options)
                word = best if likelihood > count else word
            readings.append(self._spell(word, part))
        return " ".join(readings)

    def _spell(self, word, letters):
        return letters if word is None else self.lexicon.spelling(word)

    def _add(self, i, options):
        if not options:
            return
        earlier = next((g for g in self.groups if options[0][0] in dict(g.options)), None)
        if earlier and earlier.options[0] == options[0] and earlier.token < i - 1:
            earlier.n_times += 1
        else:
            idf = min(self.lexicon.idf[word] + 8 * (options[0][1] - q) for word, q in options)
            self.groups.append(Group(list(options), idf, i, self.tokens[i].kind == "N"))
