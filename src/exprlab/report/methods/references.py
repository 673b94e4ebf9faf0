"""The works that the methods cite. A DOI stands only where it was confirmed."""

WORKS = {
    "Ahdesmäki et al. 2005": (
        "Ahdesmäki M, Lähdesmäki H, Pearson R, Huttunen H, Yli-Harja O (2005). Robust detection "
        "of periodic time series measured from biological systems. BMC Bioinformatics 6:117. "
        "doi:10.1186/1471-2105-6-117"
    ),
    "Ahdesmäki et al. 2007": (
        "Ahdesmäki M, Lähdesmäki H, Gracey A, Shmulevich I, Yli-Harja O (2007). Robust "
        "regression for periodicity detection in non-uniformly sampled time-course gene "
        "expression data. BMC Bioinformatics 8:233. doi:10.1186/1471-2105-8-233"
    ),
    "Ballman et al. 2004": (
        "Ballman KV, Grill DE, Oberg AL, Therneau TM (2004). Faster cyclic loess: normalizing "
        "RNA arrays via linear models. Bioinformatics 20:2778–2786."
    ),
    "Baluev 2008": (
        "Baluev RV (2008). Assessing the statistical significance of periodogram peaks. Monthly "
        "Notices of the Royal Astronomical Society 385:1279–1285. "
        "doi:10.1111/j.1365-2966.2008.12689.x"
    ),
    "Beneš et al. 2022": (
        "Beneš N, Brim L, Huvar O, Pastva S, Šafránek D, Šmijáková E (2022). AEON.py: Python "
        "library for attractor analysis in asynchronous Boolean networks. Bioinformatics "
        "38:4978–4980."
    ),
    "Benjamini and Hochberg 1995": (
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and "
        "powerful approach to multiple testing. Journal of the Royal Statistical Society, Series "
        "B 57:289–300. doi:10.1111/j.2517-6161.1995.tb02031.x"
    ),
    "Benjamini and Yekutieli 2001": (
        "Benjamini Y, Yekutieli D (2001). The control of the false discovery rate in multiple "
        "testing under dependency. Annals of Statistics 29:1165–1188. doi:10.1214/aos/1013699998"
    ),
    "Bolstad et al. 2003": (
        "Bolstad BM, Irizarry RA, Åstrand M, Speed TP (2003). A comparison of normalization "
        "methods for high density oligonucleotide array data based on variance and bias. "
        "Bioinformatics 19:185–193."
    ),
    "Derrida and Pomeau 1986": (
        "Derrida B, Pomeau Y (1986). Random networks of automata: a simple annealed "
        "approximation. Europhysics Letters 1:45–49. doi:10.1209/0295-5075/1/2/001"
    ),
    "Donoho and Johnstone 1994": (
        "Donoho DL, Johnstone IM (1994). Ideal spatial adaptation by wavelet shrinkage. "
        "Biometrika 81:425–455. doi:10.1093/biomet/81.3.425"
    ),
    "Dubrova and Teslenko 2011": (
        "Dubrova E, Teslenko M (2011). A SAT-based algorithm for finding attractors in "
        "synchronous Boolean networks. IEEE/ACM Transactions on Computational Biology and "
        "Bioinformatics 8:1393–1399. doi:10.1109/TCBB.2010.20"
    ),
    "Faith et al. 2007": (
        "Faith JJ, Hayete B, Thaden JT, Mogno I, Wierzbowski J, Cottarel G, Kasif S, Collins JJ, "
        "Gardner TS (2007). Large-scale mapping and validation of Escherichia coli "
        "transcriptional regulation from a compendium of expression profiles. PLoS Biology 5:e8. "
        "doi:10.1371/journal.pbio.0050008"
    ),
    "Gillespie 1977": (
        "Gillespie DT (1977). Exact stochastic simulation of coupled chemical reactions. Journal "
        "of Physical Chemistry 81:2340–2361. doi:10.1021/j100540a008"
    ),
    "Huber 1964": (
        "Huber PJ (1964). Robust estimation of a location parameter. Annals of Mathematical "
        "Statistics 35:73–101. doi:10.1214/aoms/1177703732"
    ),
    "Huber et al. 2002": (
        "Huber W, von Heydebreck A, Sültmann H, Poustka A, Vingron M (2002). Variance "
        "stabilization applied to microarray data calibration and to the quantification of "
        "differential expression. Bioinformatics 18(Suppl 1):S96–S104. "
        "doi:10.1093/bioinformatics/18.suppl_1.s96"
    ),
    "Hughes et al. 2010": (
        "Hughes ME, Hogenesch JB, Kornacker K (2010). JTK_CYCLE: an efficient nonparametric "
        "algorithm for detecting rhythmic components in genome-scale data sets. Journal of "
        "Biological Rhythms 25:372–380. doi:10.1177/0748730410379711"
    ),
    "Kerr et al. 2000": (
        "Kerr MK, Martin M, Churchill GA (2000). Analysis of variance for gene expression "
        "microarray data. Journal of Computational Biology 7:819–837."
    ),
    "Lähdesmäki et al. 2003": (
        "Lähdesmäki H, Shmulevich I, Yli-Harja O (2003). On learning gene regulatory networks "
        "under the Boolean network model. Machine Learning 52:147–167."
    ),
    "Law et al. 2014": (
        "Law CW, Chen Y, Shi W, Smyth GK (2014). voom: precision weights unlock linear model "
        "analysis tools for RNA-seq read counts. Genome Biology 15:R29. "
        "doi:10.1186/gb-2014-15-2-r29"
    ),
    "Lomb 1976": (
        "Lomb NR (1976). Least-squares frequency analysis of unequally spaced data. Astrophysics "
        "and Space Science 39:447–462. doi:10.1007/BF00648343"
    ),
    "McCarthy and Smyth 2009": (
        "McCarthy DJ, Smyth GK (2009). Testing significance relative to a fold-change threshold "
        "is a TREAT. Bioinformatics 25:765–771. doi:10.1093/bioinformatics/btp053"
    ),
    "Percival and Walden 2000": (
        "Percival DB, Walden AT (2000). Wavelet Methods for Time Series Analysis. Cambridge "
        "University Press."
    ),
    "Robinson and Oshlack 2010": (
        "Robinson MD, Oshlack A (2010). A scaling normalization method for differential "
        "expression analysis of RNA-seq data. Genome Biology 11:R25."
    ),
    "Scargle 1982": (
        "Scargle JD (1982). Studies in astronomical time series analysis. II. Statistical "
        "aspects of spectral analysis of unevenly spaced data. Astrophysical Journal "
        "263:835–853. doi:10.1086/160554"
    ),
    "Shmulevich et al. 2002": (
        "Shmulevich I, Dougherty ER, Kim S, Zhang W (2002). Probabilistic Boolean networks: a "
        "rule-based uncertainty model for gene regulatory networks. Bioinformatics 18:261–274. "
        "doi:10.1093/bioinformatics/18.2.261"
    ),
    "Silver et al. 2009": (
        "Silver JD, Ritchie ME, Smyth GK (2009). Microarray background correction: maximum "
        "likelihood estimation for the normal-exponential convolution. Biostatistics 10:352–363."
    ),
    "Smyth 2004": (
        "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential "
        "expression in microarray experiments. Statistical Applications in Genetics and "
        "Molecular Biology 3:Article 3. doi:10.2202/1544-6115.1027"
    ),
    "Smyth and Speed 2003": (
        "Smyth GK, Speed TP (2003). Normalization of cDNA microarray data. Methods 31:265–273."
    ),
    "Smyth et al. 2005": (
        "Smyth GK, Michaud J, Scott HS (2005). Use of within-array replicate spots for assessing "
        "differential expression in microarray experiments. Bioinformatics 21:2067–2075."
    ),
    "Storey 2002": (
        "Storey JD (2002). A direct approach to false discovery rates. Journal of the Royal "
        "Statistical Society, Series B 64:479–498. doi:10.1111/1467-9868.00346"
    ),
    "Troyanskaya et al. 2001": (
        "Troyanskaya O, Cantor M, Sherlock G, Brown P, Hastie T, Tibshirani R, Botstein D, "
        "Altman RB (2001). Missing value estimation methods for DNA microarrays. Bioinformatics "
        "17:520–525. doi:10.1093/bioinformatics/17.6.520"
    ),
    "Ward 1963": (
        "Ward JH (1963). Hierarchical grouping to optimize an objective function. Journal of the "
        "American Statistical Association 58:236–244. doi:10.1080/01621459.1963.10500845"
    ),
    "Wichert et al. 2004": (
        "Wichert S, Fokianos K, Strimmer K (2004). Identifying periodically expressed "
        "transcripts in microarray time series data. Bioinformatics 20:5–20. "
        "doi:10.1093/bioinformatics/btg364"
    ),
    "Wilson 1927": (
        "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. "
        "Journal of the American Statistical Association 22:209–212. doi:10.2307/2276774"
    ),
    "Yang et al. 2002": (
        "Yang YH, Dudoit S, Luu P, Lin DM, Peng V, Ngai J, Speed TP (2002). Normalization for "
        "cDNA microarray data: a robust composite method addressing single and multiple slide "
        "systematic variation. Nucleic Acids Research 30:e15."
    ),
    "Zellner 1986": (
        "Zellner A (1986). On assessing prior distributions and Bayesian regression analysis "
        "with g-prior distributions. In: Goel PK, Zellner A (eds), Bayesian Inference and "
        "Decision Techniques: Essays in Honor of Bruno de Finetti, 233–243. North-Holland."
    ),
}
"""Each full reference by its citation, in alphabetical order."""


def cited_in(text: str) -> list[str]:
    """Return the references of the works that a text cites."""
    return [reference for citation, reference in WORKS.items() if citation in text]
