// The ranking of corpus/search.py, over the index that it builds. A test holds the two together.
const { patterns, stops, limits, index } = data.search;
const rarityOf = new Map(Object.entries(index.rarity));
const everywhere = (name) => new RegExp(patterns[name], "g");
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

const wordsOf = (text) =>
  (text.replace(everywhere("noise"), " ").match(everywhere("word")) ?? []).map((word) =>
    word.toLowerCase().replace(new RegExp(patterns.ending), ""),
  );
const pairsOf = (words) => words.slice(1).map((word, n) => `${words[n]} ${word}`);

function rank(text) {
  const words = wordsOf(text);
  const telling = words.filter((word) => !stops.includes(word));
  const terms = new Set([...telling, ...pairsOf(telling)]);
  const [all, pairs] = [new Set(words), new Set(pairsOf(words))];
  const names = (text.match(everywhere("code")) ?? []).map((name) => name.replace(new RegExp(patterns.suffix), ""));
  const code = new Set(names.map((name) => wordsOf(name).join(" ")));
  const errors = new Set([...text.replace(everywhere("noise"), "").matchAll(everywhere("error"))].map((m) => m[1]));
  const whole = sum([...new Set(telling)].map((word) => rarityOf.get(word) ?? index.unknown)) || 1;

  const scores = index.documents.flatMap((known) => {
    const shared = Object.entries(known.terms).filter(([term]) => terms.has(term));
    const weigh = (found) => sum(found.map(([term, weight]) => rarityOf.get(term) * weight)) / whole;
    const namesIt = known.apis.length > 0 && known.apis.every((api) => api.some((name) => code.has(name)));
    const shares = known.wordings
      .filter(({ names }) => namesIt || names.every((name) => all.has(name)))
      .map((wording) => {
        const most = Math.min(wording.pairs.length, Math.max(4, pairs.size - 2 * errors.size));
        return Math.min(1, wording.pairs.filter((pair) => pairs.has(pair)).length / most);
      });
    const wording = Math.max(0, ...shares.filter((share) => share >= limits.wording));
    const fits = errors.size
      ? namesIt && known.errors.some((name) => errors.has(name))
      : namesIt || weigh(shared.filter(([term]) => !term.includes(" "))) >= limits.coverage;
    return wording || fits ? [[known.id, 3 * wording + namesIt / 2 + weigh(shared)]] : [];
  });
  const least = limits.share_of_the_best * Math.max(0, ...scores.map(([, score]) => score));
  const rounded = (score) => Math.round(score * 1e6);
  return scores
    .filter(([, score]) => score >= least)
    .sort((a, b) => rounded(b[1]) - rounded(a[1]))
    .map(([id]) => id);
}
