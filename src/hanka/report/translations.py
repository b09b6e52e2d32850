"""The report's words. English is the key to each."""

from hanka import messages
from hanka.diagnosis.advice import ACTIONS, EVIDENCE
from hanka.tasks.metrics import METRICS

JAPANESE = {
    "Predicting {}": "{} の予測",
    "Evaluation on new rows": "新しいデータでの評価",
    "the table": "渡された表",
    "the batches": "渡されたバッチ",
    "a generator": "生成器",
    "Result": "結果",
    "Recall": "再現率",
    "False alarms": "誤警報",
    "at least {} ({})": "{} 以上（{}）",
    "at most {} ({})": "{} 以下（{}）",
    "Rule": "判定規則",
    "Answer if a class's probability is above {}, and else abstain": "確率が {} を超えるクラスがあれば回答し、なければ保留する",
    "Say {} if its probability is above {}": "{} の確率が {} を超えたら、そのクラスと判定する",
    "Choose the class of least expected cost": "期待コストが最小のクラスを選ぶ",
    "Intervals": "予測区間",
    "Typically {}. They cover at least {} of new rows ({}).": "典型的な幅は {}。新しい行の {} 以上を含みます（{}）。",
    "Results by slice": "層別の結果",
    "{} interval": "{} 区間",
    "What each column is worth": "列の重要度",
    "The rise in {} when a column is shuffled among held-out rows.": "検証用の行で列の値を入れ替えたときの{}の増加です。",
    "Effects": "列の効果",
    "The mean prediction if every row had one value. It describes the model, and shows no cause.": "すべての行がその値だったときの予測の平均です。モデルの性質であり、因果関係ではありません。",
    "quantiles": "分位点",
    "mean prediction": "予測の平均",
    "Unlabelled rows": "ラベルのない行",
    "labels alone": "ラベルつきの行のみ",
    "used": "採用",
    "Drift": "分布の変化",
    "Bound": "上界",
    "Constant guess": "定数予測",
    "on {n} {source} {unit}": "{source}{n} {unit}で測定",
    "sealed": "封印した ",
    "new": "新しい ",
    "cross-validated": "交差検証の ",
    "training": "学習時 ",
    "held out": "検証時",
    "rows": "行",
    "groups": "グループ",
    "guaranteed": "保証つき",
    "approximate": "近似",
    "at most, with {} confidence ({})": "信頼度 {} でこの値以下（{}）",
    "the best that ignores every column": "列をまったく使わない場合の最良値",
    "The bound holds for {}.": "この上界が成り立つ対象: {}。",
    "What to do next": "次にすべきこと",
    ACTIONS["more_labels"]: "ラベルつきの行を増やしてください。",
    ACTIONS["richer_model"]: "hanka の既定のブレンドなど、より柔軟なモデルを使ってください。",
    ACTIONS["steadier_model"]: "hanka の既定のブレンドなど、より安定したモデルを使ってください。",
    ACTIONS["better_columns"]: "目的変数をよりよく説明する列を加えるか、ラベルを見直してください。",
    ACTIONS[
        "nothing"
    ]: "誤差はほとんど残っていません。答えが漏れている列がないか確認してください。",
    ACTIONS["cannot_tell"]: "このデータからは判断できません。",
    EVIDENCE: "二乗損失のうち、分散は {variance:.0%}、バイアスは {bias:.0%} 以上、"
    "ノイズは {noise:.0%} "
    "以下です。行数を 4 分の 1 から全部に増やすと、損失は {fall:.0%} 減りました。",
    "Warnings": "警告",
    "Leak": "答えが漏れている列があるかもしれません",
    "Group": "グループを表す列があります",
    "Chance": "定数予測より良いとは言えません",
    "Time": "探索を途中で打ち切りました",
    "Learner": "使えなかった学習器があります",
    "Diagnosis": "診断",
    "Reading": "読み込み",
    "Labels": "ラベル",
    "Repeats": "重複",
    "Data checks": "データの確認",
    "Nothing was skipped, merged or repeated.": "読み飛ばし、統合、重複はありません。",
    "number": "数値",
    "category": "カテゴリ",
    "date": "日付",
    "text": "文章",
    "photo": "写真",
    "left out": "除外",
    "ignored": "指定により除外",
    "blank": "すべて空欄",
    "id": "ID",
    "row number": "行番号",
    "group": "グループ",
    "weight": "重み",
    "written by suggest": "suggest が加えた列",
    "photos need --embed": "写真には --embed が必要",
    "Errors": "誤りの内訳",
    "Rows are true classes, and columns are predictions.": "行が正解、列が予測です。",
    "Only the commonest classes are shown.": "件数の多いクラスだけを示します。",
    "predicted": "予測値",
    "true less predicted": "正解 − 予測値",
    "Calibration": "較正",
    "On the dotted line, predictions can be taken at face value.": (
        "点線に近いほど、予測値をそのまま信頼できます。"
    ),
    "probability given": "予測した確率",
    "share that came true": "実際の割合",
    "mean of the truth": "正解の平均",
    "Learning curve and forecast": "学習曲線と見通し",
    "training rows": "学習に使った行数",
    "forecast": "見通し",
    "Labels, times": "ラベル数（倍）",
    "90% band": "90% の範囲",
    "Bias and variance": "バイアスと分散",
    "variance": "分散",
    "bias², at least": "バイアス²（下限）",
    "noise, at most": "ノイズ（上限）",
    "Structure that no learner found counts as noise.": (
        "どの学習器も見つけられなかった構造は、ノイズに数えられます。"
    ),
    "No model tried got below an error rate of {}.": (
        "試したどのモデルでも、誤り率は {} を下回りませんでした。"
    ),
    "The classes are linearly separable.": "クラスは線形分離可能です。",
    "The classes are not linearly separable.": "クラスは線形分離できません。",
    "penalty": "正則化の強さ",
    "rounds": "ラウンド数",
    "depth": "深さ",
    "degree": "次数",
    "neighbours": "近傍数",
    "Simpler models": "より単純なモデル",
    "The simplest within 5% of the best is {}.": "最良との差が 5% 以内で最も単純なのは {} です。",
    "constant": "定数",
    "hanka's blend": "hanka のブレンド",
    "Blend": "ブレンド",
    "To reproduce": "再現方法",
}
JAPANESE |= {metric.label: metric.japanese for metric in METRICS.values()}
# A model file may have these as plain text.
JAPANESE |= {
    said["en"]: said["ja"]
    for s in ("assumes", "chance")
    for said in messages.catalogue()[s].values()
}


def translate(text: str, language: str) -> str:
    """Put words in a language. Names that have no translation stay."""
    if isinstance(text, messages.Message):
        return messages.translate(text, language)
    return JAPANESE.get(text, text) if language == "ja" else text
