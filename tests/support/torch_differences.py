"""What torch_differential.py has found, by the names of its operators and variants."""

# What still differs under the `torch` source: operators, variants, aspects.
KNOWN = [
    ("cumprod", "double backward", "aliases, rounding, strides"),
    ("masked_fill", "backward", "rounding"),
    ("matmul", "forward, out, forward AD, lazy inputs, vmap", "rounding"),
    ("native_group_norm nn.functional.group_norm", "forward AD", "aliases, rounding"),
    (
        "native_batch_norm _native_batch_norm_legit _batch_norm_with_update "
        "nn.functional.instance_norm nn.functional.batch_norm prod",
        "forward AD",
        "rounding",
    ),
    ("nn.functional.layer_norm", "forward AD", "rounding, strides"),
    ("nn.functional.max_pool1d", "forward, autocast", "aliases, versions of results"),
    ("nn.functional.max_pool1d", "lazy inputs", "aliases, values, versions of results"),
    ("ormqr", "backward", "strides"),
    ("__rmatmul__", "forward, forward AD, lazy inputs", "rounding"),
    (
        "norm.nuc linalg.cond linalg.norm linalg.matrix_norm",
        "forward, out, lazy inputs, autocast",
        "rounding",
    ),
    ("prod", "backward", "aliases, rounding, strides"),
    ("prod", "double backward", "aliases, rounding, types"),
    ("linalg.det", "double backward", "rounding, strides"),
    ("linalg.eig linalg.eigh", "backward, double backward", "errors"),
    ("linalg.eigvalsh linalg.svdvals", "forward, lazy inputs, autocast", "rounding"),
    ("linalg.vander masked.cumprod", "double backward", "rounding"),
    (
        "linalg.matrix_rank linalg.matrix_rank.hermitian",
        "forward, lazy inputs, autocast",
        "versions of results",
    ),
    ("linalg.pinv", "autocast", "types"),
    ("masked.prod", "backward, forward AD", "rounding"),
    ("masked.prod", "double backward", "rounding, types"),
]

# In these variants a gradient or tangent may also have another version, for any operator.
DERIVATIVES = "backward", "double backward", "forward AD"

# Operators that a mode changes unless it takes care, under a variant that shows it.
CORRECTED = {
    "inference": """
        H T atleast_1d atleast_2d atleast_3d broadcast_tensors broadcast_to dsplit expand_as
        fft.hfft fft.hfft2 fft.hfftn flatten hsplit imag linalg.diagonal linalg.vecdot mH mT
        meshgrid.list_of_tensors meshgrid.variadic_tensors movedim narrow
        nn.functional.instance_norm ravel real reshape reshape_as tensor_split unflatten
        unsafe_chunk unsafe_split view_as vsplit
    """,
    "inference autocast": """
        corrcoef cov einsum linalg.matrix_power linalg.multi_dot tensordot
    """,
    "inference in-place": """
        float_power nn.functional.alpha_dropout nn.functional.dropout nn.functional.dropout2d
        nn.functional.dropout3d nn.functional.feature_alpha_dropout.with_train nn.functional.rrelu
        nn.functional.selu square true_divide
    """,
    "vmap": """
        linspace.tensor_overload logspace.tensor_overload
    """,
    "forward": """
        _foreach_copy _foreach_zero linalg.lstsq linalg.lstsq.grad_oriented linalg.norm
        linalg.norm.subgradients_at_zero linalg.pinv linalg.pinv.singular
        nn.functional.linear_cross_entropy.chunked nn.functional.linear_cross_entropy.chunked_none
        nn.functional.one_hot nn.functional.rrelu pinverse
    """,
    "autocast": """
        _foreach_mm cdist linalg.pinv.hermitian nn.functional.bilinear pinverse
    """,
    "out": """
        linalg.matrix_rank linalg.matrix_rank.hermitian split_with_sizes_copy unbind_copy
    """,
    "in-place": """
        _foreach_abs _foreach_acos _foreach_add _foreach_addcdiv _foreach_addcmul _foreach_asin
        _foreach_atan _foreach_ceil _foreach_clamp_max _foreach_clamp_min _foreach_cos _foreach_cosh
        _foreach_div _foreach_erf _foreach_erfc _foreach_exp _foreach_expm1 _foreach_floor
        _foreach_frac _foreach_lerp _foreach_lgamma _foreach_log _foreach_log10 _foreach_log1p
        _foreach_log2 _foreach_maximum _foreach_minimum _foreach_mul _foreach_neg _foreach_pow
        _foreach_reciprocal _foreach_round _foreach_rsqrt _foreach_sigmoid _foreach_sign
        _foreach_sin _foreach_sinh _foreach_sqrt _foreach_sub _foreach_tan _foreach_tanh
        _foreach_trunc
    """,
}

# Operators that differ only in the version of a gradient or tangent.
OTHER_VERSION = {
    "double backward": """
        __rpow__ _foreach_norm acos acosh addcdiv angle asin atan atan2 cdist cholesky_inverse
        cholesky_solve copysign dist div.no_rounding_mode hypot index_reduce.prod ldexp lerp
        linalg.lu_solve linalg.vector_norm logaddexp logaddexp2 logcumsumexp logit logsumexp
        lu_solve masked.logaddexp masked.logsumexp masked.norm matrix_exp
        nn.functional.adaptive_avg_pool1d nn.functional.adaptive_avg_pool2d
        nn.functional.adaptive_avg_pool3d nn.functional.adaptive_max_pool1d
        nn.functional.adaptive_max_pool2d nn.functional.adaptive_max_pool3d nn.functional.avg_pool1d
        nn.functional.avg_pool2d nn.functional.avg_pool3d nn.functional.fractional_max_pool2d
        nn.functional.fractional_max_pool3d nn.functional.huber_loss nn.functional.interpolate.area
        nn.functional.linear_cross_entropy nn.functional.max_pool2d nn.functional.max_pool3d
        nn.functional.mish nn.functional.mse_loss nn.functional.multi_head_attention_forward
        nn.functional.pad.reflect nn.functional.pad.replicate nn.functional.pad.replicate_negative
        nn.functional.pairwise_distance nn.functional.prelu nn.functional.silu
        nn.functional.smooth_l1_loss norm norm.fro pca_lowrank pow renorm scatter_reduce.prod sgn
        sinc special.erfcx special.i0e special.i1 special.i1e special.log_ndtr special.xlog1py std
        std.unbiased std_mean std_mean.unbiased stft triangular_solve var var.unbiased var_mean
        var_mean.unbiased xlogy
    """,
    "backward": """
        __getitem__ _foreach_max aminmax cat combinations cummax cummin cumulative_trapezoid diff
        gather gradient index_select istft kthvalue linalg.householder_product masked.median
        masked.normalize masked.std masked.var masked_select max.reduction_no_dim
        max.reduction_with_dim max_pool2d_with_indices_backward median min.reduction_no_dim
        min.reduction_with_dim mode msort nanmedian nanquantile nextafter
        nn.functional.binary_cross_entropy nn.functional.binary_cross_entropy_with_logits
        nn.functional.conv1d nn.functional.conv2d nn.functional.conv3d
        nn.functional.conv_transpose1d nn.functional.conv_transpose2d nn.functional.conv_transpose3d
        nn.functional.cosine_embedding_loss nn.functional.cosine_similarity
        nn.functional.gaussian_nll_loss nn.functional.hinge_embedding_loss nn.functional.kl_div
        nn.functional.local_response_norm nn.functional.multilabel_soft_margin_loss
        nn.functional.normalize nn.functional.poisson_nll_loss nn.functional.rms_norm
        nn.functional.softsign nn.functional.triplet_margin_loss
        nn.functional.triplet_margin_with_distance_loss normal normal.number_mean quantile repeat
        repeat_interleave sort svd_lowrank take take_along_dim tile topk trace trapezoid trapz
    """,
    "forward AD": """
        nn.functional.margin_ranking_loss
    """,
}
