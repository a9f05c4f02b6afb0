"""What SciPy can run at compile time: all that draws nothing, reads no file and keeps no state."""

_OF_DISTRIBUTIONS = "cdf expect interval isf logcdf logsf median moment ppf sf stats std support"

PURE = {
    "scipy.constants": "*",
    "scipy.fftpack": "*",
    "scipy.ndimage": "*",
    "scipy.signal.windows": "*",
    "scipy.spatial.distance": "*",
    "scipy.spatial.transform": "*",
    "scipy.fft": """dct dctn dst dstn fft fft2 fftfreq fftn fftshift fht fhtoffset hfft hfft2 hfftn idct idctn idst
        idstn ifft ifft2 ifftn ifftshift ifht ihfft ihfft2 ihfftn irfft irfft2 irfftn next_fast_len prev_fast_len rfft
        rfft2 rfftfreq rfftn""",
    "scipy.integrate": """cumulative_simpson cumulative_trapezoid dblquad fixed_quad lebedev_rule newton_cotes nquad
        quad quad_vec romb simpson tplquad trapezoid""",
    "scipy.interpolate": "*",
    "scipy.interpolate.*": """__call__ antiderivative basis_element construct_fast derivative derivatives design_matrix
        ev from_bernstein_basis from_derivatives from_power_basis from_spline get_coeffs get_knots get_residual integral
        integrate partial_derivative roots solve""",
    "scipy.linalg": """bandwidth block_diag cdf2rdf cho_factor cho_solve cho_solve_banded cholesky cholesky_banded
        circulant companion convolution_matrix coshm cosm cossin det dft diagsvd eig eig_banded eigh eigh_tridiagonal
        eigvals eigvals_banded eigvalsh eigvalsh_tridiagonal expm expm_cond expm_frechet fiedler fiedler_companion
        find_best_blas_type fractional_matrix_power funm get_blas_funcs get_lapack_funcs hadamard hankel helmert
        hessenberg hilbert inv invhilbert invpascal ishermitian issymmetric khatri_rao ldl leslie logm lstsq lu
        lu_factor lu_solve matmul_toeplitz matrix_balance norm null_space ordqz orth orthogonal_procrustes pascal pinv
        pinvh polar qr qr_delete qr_insert qr_multiply qr_update qz rq rsf2csf schur signm sinhm sinm solve solve_banded
        solve_circulant solve_continuous_are solve_continuous_lyapunov solve_discrete_are solve_discrete_lyapunov
        solve_sylvester solve_toeplitz solve_triangular solveh_banded sqrtm subspace_angles svd svdvals tanhm tanm
        toeplitz""",
    "scipy.linalg.blas": "*",
    "scipy.linalg.lapack": "*",
    "scipy.optimize": """Bounds LinearConstraint bisect brent brenth brentq curve_fit fixed_point fmin fminbound fsolve
        golden isotonic_regression least_squares leastsq linear_sum_assignment linprog lsq_linear milp minimize
        minimize_scalar newton nnls ridder root root_scalar rosen rosen_der rosen_hess toms748""",
    "scipy.signal": """abcd_normalize argrelextrema argrelmax argrelmin band_stop_obj bessel besselap bilinear
        bilinear_zpk bode buttap butter buttord cheb1ap cheb1ord cheb2ap cheb2ord cheby1 cheby2 check_COLA check_NOLA
        chirp closest_STFT_dual_window coherence cont2discrete convolve convolve2d correlate correlate2d
        correlation_lags csd cspline1d cspline1d_eval cspline2d czt CZT czt_points dbode decimate deconvolve detrend
        dfreqresp dimpulse dlsim dlti dstep ellip ellipap ellipord envelope fftconvolve filtfilt find_peaks
        find_peaks_cwt findfreqs firls firwin firwin2 firwin_2d freqresp freqs freqs_zpk freqz freqz_sos freqz_zpk
        gammatone gauss_spline gausspulse get_window group_delay hilbert hilbert2 iircomb iirdesign iirfilter iirnotch
        iirpeak impulse invres invresz istft kaiser_atten kaiser_beta kaiserord lfilter lfilter_zi lfiltic lombscargle
        lp2bp lp2bp_zpk lp2bs lp2bs_zpk lp2hp lp2hp_zpk lp2lp lp2lp_zpk lsim lti max_len_seq medfilt medfilt2d
        minimum_phase normalize oaconvolve order_filter peak_prominences peak_widths periodogram place_poles qspline1d
        qspline1d_eval qspline2d remez resample resample_poly residue residuez savgol_coeffs savgol_filter sawtooth
        sepfir2d ShortTimeFFT sos2tf sos2zpk sosfilt sosfilt_zi sosfiltfilt sosfreqz spectrogram spline_filter square
        ss2tf ss2zpk StateSpace step stft sweep_poly symiirorder1 symiirorder2 tf2sos tf2ss tf2zpk TransferFunction
        unique_roots unit_impulse upfirdn vectorstrength welch wiener ZerosPolesGain zoom_fft ZoomFFT zpk2sos zpk2ss
        zpk2tf""",
    "scipy.signal.*": """__call__ bode extent freqresp from_window impulse istft output points spectrogram step stft t
        to_discrete to_ss to_tf to_zpk""",
    "scipy.sparse": """block_array block_diag bmat bsr_array bsr_matrix coo_array coo_matrix csc_array csc_matrix
        csr_array csr_matrix dia_array dia_matrix diags diags_array dok_array dok_matrix expand_dims eye eye_array find
        get_index_dtype hstack identity issparse isspmatrix isspmatrix_bsr isspmatrix_coo isspmatrix_csc isspmatrix_csr
        isspmatrix_dia isspmatrix_dok isspmatrix_lil kron kronsum lil_array lil_matrix permute_dims
        safely_cast_index_arrays sparray spdiags spmatrix swapaxes tril triu vstack""",
    "scipy.sparse.*": """asformat astype conj copy count_nonzero diagonal dot max mean min multiply nonzero power
        reshape sum toarray tocoo tocsc tocsr todense todia tolil trace transpose""",
    "scipy.sparse.csgraph": "*",
    "scipy.sparse.linalg": "bicgstab cg expm gmres inv lsmr lsqr norm spsolve spsolve_triangular",
    "scipy.spatial": """cKDTree ConvexHull Delaunay distance_matrix geometric_slerp HalfspaceIntersection KDTree
        minkowski_distance minkowski_distance_p procrustes Rectangle SphericalVoronoi tsearch Voronoi""",
    "scipy.spatial.*": """__call__ align_vectors apply approx_equal as_davenport as_euler as_matrix as_mrp as_quat
        as_rotvec concatenate count_neighbors create_group find_simplex from_davenport from_euler from_matrix from_mrp
        from_quat from_rotvec identity inv magnitude mean query query_ball_point query_ball_tree query_pairs reduce
        __getitem__ __len__ __mul__ __pow__""",
    "scipy.special": """ai_zeros assoc_laguerre assoc_legendre_p assoc_legendre_p_all bei_zeros beip_zeros ber_zeros
        bernoulli berp_zeros bi_zeros chebyc chebys chebyt chebyu comb diric ellip_harm ellip_harm_2 ellip_normal
        erf_zeros euler factorial factorial2 factorialk fresnel_zeros fresnelc_zeros fresnels_zeros gegenbauer
        genlaguerre h1vp h2vp hermite hermitenorm ivp jacobi jn_zeros jnjnp_zeros jnp_zeros jnyn_zeros jvp kei_zeros
        keip_zeros kelvin_zeros ker_zeros kerp_zeros kvp laguerre lambertw legendre legendre_p legendre_p_all lmbda
        log_softmax logsumexp lqmn lqn mathieu_even_coef mathieu_odd_coef multigammaln obl_cv_seq pbdn_seq pbdv_seq
        pbvv_seq perm polygamma pro_cv_seq riccati_jn riccati_yn roots_chebyc roots_chebys roots_chebyt roots_chebyu
        roots_gegenbauer roots_genlaguerre roots_hermite roots_hermitenorm roots_jacobi roots_laguerre roots_legendre
        roots_sh_chebyt roots_sh_chebyu roots_sh_jacobi roots_sh_legendre sh_chebyt sh_chebyu sh_jacobi sh_legendre sinc
        softmax softplus sph_harm_y sph_harm_y_all sph_legendre_p sph_legendre_p_all spherical_in spherical_jn
        spherical_kn spherical_yn stirling2 y0_zeros y1_zeros y1p_zeros yn_zeros ynp_zeros yvp zeta""",
    "scipy.special.*": "__call__ deriv integ",
    "scipy.stats": """abs alexandergovern anderson anderson_ksamp ansari barnard_exact bartlett bayes_mvs
        binned_statistic binned_statistic_2d binned_statistic_dd Binomial binomtest boschloo_exact boxcox boxcox_llf
        boxcox_normmax boxcox_normplot brunnermunzel CensoredData chatterjeexi chi2_contingency chisquare circmean
        circstd circvar combine_pvalues Covariance cramervonmises cramervonmises_2samp cumfreq describe
        differential_entropy directional_stats ecdf energy_distance entropy epps_singleton_2samp exp expectile f_oneway
        false_discovery_control fisher_exact fligner friedmanchisquare gaussian_kde gmean gstd gzscore hmean iqr
        jarque_bera kendalltau kruskal ks_1samp ks_2samp kstat kstatvar kstest kurtosis kurtosistest levene linregress
        lmoment log Logistic logrank mannwhitneyu median_abs_deviation median_test mode moment mood mvsdist Normal
        normaltest obrientransform order_statistic page_trend_test pearsonr percentileofscore pmean pointbiserialr
        poisson_means_test power_divergence ppcc_max ppcc_plot probplot quantile quantile_test rankdata ranksums relfreq
        rv_histogram scoreatpercentile sem shapiro siegelslopes sigmaclip skew skewtest somersd spearmanr spearmanrho
        theilslopes tiecorrect tmax tmean tmin trim1 trim_mean trimboth truncate tsem tstd ttest_1samp ttest_ind
        ttest_ind_from_stats ttest_rel tukey_hsd tvar Uniform variation wasserstein_distance wasserstein_distance_nd
        weightedtau wilcoxon yeojohnson yeojohnson_llf yeojohnson_normmax yeojohnson_normplot zmap zscore
        rv_discrete""",
    "scipy.stats.*": "__call__ entropy evaluate freeze icdf logpdf logpmf mean pdf pmf var",
    "scipy.stats.distributions.rv_frozen": _OF_DISTRIBUTIONS,
    "scipy.stats.rv_continuous": f"{_OF_DISTRIBUTIONS} fit fit_loc_scale nnlf",
    "scipy.stats.rv_discrete": _OF_DISTRIBUTIONS,
    "scipy.stats.mstats": "*",
    "scipy.stats.contingency": "*",
}
