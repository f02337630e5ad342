"""The works that a methods paragraph can cite, by the words that it cites them with."""

from collections.abc import Iterable

REFERENCES = {
    "Agresti and Min 2005": "Agresti A, Min Y. Simple improved confidence intervals for comparing matched proportions. "
    "Stat Med 2005;24:729-740.",
    "Holm 1979": "Holm S. A simple sequentially rejective multiple test procedure. Scand J Stat 1979;6:65-70.",
    "Korn and Graubard 1998": "Korn EL, Graubard BI. Confidence intervals for proportions with small expected number "
    "of positive counts estimated from survey data. Surv Methodol 1998;24:193-201.",
    "Min et al. 2023": "Min et al. Automatic classification of distal radius fracture using a two-stage ensemble deep "
    "learning framework. 2023. doi:10.1007/s13246-023-01261-4.",
    "A Systematic Analysis of Input Modalities": "A Systematic Analysis of Input Modalities for Fracture "
    "Classification of the Paediatric Wrist.",
    "Norris et al. 2025": "Norris, Carrion, Uribe, Badawy. Enhancing fracture detection in wrist radiographs via "
    "paired synthetic data generation. medRxiv 2025. doi:10.1101/2025.09.18.25336124.",
    "Phipson and Smyth 2010": "Phipson B, Smyth GK. Permutation p-values should never be zero: calculating exact "
    "p-values when permutations are randomly drawn. Stat Appl Genet Mol Biol 2010;9(1).",
    "Till et al. 2025": "Till et al. Impact of test set composition on AI performance in pediatric wrist fracture "
    "detection in X-rays. Eur Radiol 2025. doi:10.1007/s00330-025-11669-z.",
    "Venkatraman and Begg 1996": "Venkatraman ES, Begg CB. A distribution-free procedure for comparing receiver "
    "operating characteristic curves from a paired experiment. Biometrika 1996;83:835-848.",
    "Wang et al. 2004": "Wang Z, Bovik AC, Sheikh HR, Simoncelli EP. Image quality assessment: from error visibility "
    "to structural similarity. IEEE Trans Image Process 2004;13:600-612.",
    "Woodruff 1952": "Woodruff RS. Confidence intervals for medians and other position measures. "
    "J Am Stat Assoc 1952;47:635-646.",
    "Zhang et al. 2018": "Zhang R, Isola P, Efros AA, Shechtman E, Wang O. The unreasonable effectiveness of deep "
    "features as a perceptual metric. CVPR 2018.",
}


def cited_in(paragraphs: Iterable[str]) -> list[str]:
    text = " ".join(paragraphs)
    return sorted(reference for citation, reference in REFERENCES.items() if citation in text)
