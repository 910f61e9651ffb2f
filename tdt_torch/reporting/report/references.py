"""The works that the methods paragraph can cite: each one's citation, and its entry in the list."""

REFERENCES = {
    "Angelopoulos et al., 2023": "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I., & "
    "Zrnic, T. (2023). Prediction-powered inference. Science, 382(6671), 669–674.",
    "Asuncion et al., 2009": "Asuncion, A., Welling, M., Smyth, P., & Teh, Y. W. (2009). On "
    "smoothing and inference for topic models. Proceedings of the 25th Conference on Uncertainty "
    "in Artificial Intelligence, 27–34.",
    "Benjamini & Hochberg, 1995": "Benjamini, Y., & Hochberg, Y. (1995). Controlling the false "
    "discovery rate: A practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society, Series B, 57(1), 289–300.",
    "Blei et al., 2003": "Blei, D. M., Ng, A. Y., & Jordan, M. I. (2003). Latent Dirichlet "
    "allocation. Journal of Machine Learning Research, 3, 993–1022.",
    "Chaoua et al., 2018": "Chaoua, I., Reforgiato Recupero, D., Consoli, S., Härmä, A., & "
    "Helaoui, R. (2018). Detecting and tracking ongoing topics in psychotherapeutic "
    "conversations. CEUR Workshop Proceedings, 2142.",
    "Cohen, 1960": "Cohen, J. (1960). A coefficient of agreement for nominal scales. Educational "
    "and Psychological Measurement, 20(1), 37–46.",
    "Goodman, 1968": "Goodman, L. A. (1968). The analysis of cross-classified data: Independence, "
    "quasi-independence, and interactions in contingency tables with or without missing entries. "
    "Journal of the American Statistical Association, 63, 1091–1131.",
    "Miller, 2024": "Miller, D. L. (2024). WordLlama: Recycled token embeddings from large "
    "language models [Computer software]. https://github.com/dleemiller/WordLlama",
    "Rabiner, 1989": "Rabiner, L. R. (1989). A tutorial on hidden Markov models and selected "
    "applications in speech recognition. Proceedings of the IEEE, 77(2), 257–286.",
    "Ramage et al., 2011": "Ramage, D., Manning, C. D., & Dumais, S. (2011). Partially labeled "
    "topic models for interpretable text mining. Proceedings of the 17th ACM SIGKDD International "
    "Conference on Knowledge Discovery and Data Mining, 457–465.",
    "Reimers & Gurevych, 2019": "Reimers, N., & Gurevych, I. (2019). Sentence-BERT: Sentence "
    "embeddings using Siamese BERT-networks. Proceedings of EMNLP-IJCNLP 2019, 3982–3992.",
    "Röder et al., 2015": "Röder, M., Both, A., & Hinneburg, A. (2015). Exploring the space of "
    "topic coherence measures. Proceedings of the Eighth ACM International Conference on Web "
    "Search and Data Mining, 399–408.",
    "Ward, 1963": "Ward, J. H. (1963). Hierarchical grouping to optimize an objective function. "
    "Journal of the American Statistical Association, 58(301), 236–244.",
    "Westfall & Young, 1993": "Westfall, P. H., & Young, S. S. (1993). Resampling-based multiple "
    "testing: Examples and methods for p-value adjustment. Wiley.",
    "Wilson, 1927": "Wilson, E. B. (1927). Probable inference, the law of succession, and "
    "statistical inference. Journal of the American Statistical Association, 22(158), 209–212.",
}
