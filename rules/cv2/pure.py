"""What OpenCV can run at compile time: all that draws nothing, reads no file, opens no window and keeps no state."""

PURE = {
    "cv2": """absdiff accumulate accumulateProduct accumulateSquare accumulateWeighted adaptiveThreshold add addWeighted
        alphaComposite applyColorMap approxEnclosingSphere3D approxPolyDP approxPolyN arcLength arrowedLine
        batchDistance bilateralFilter blendLinear blur borderInterpolate boundingBox3D boundingRect boxFilter boxPoints
        broadcast buildMST buildOpticalFlowPyramid calcBackProject calcCovarMatrix calcHist calcOpticalFlowFarneback
        calcOpticalFlowPyrLK calibrateCamera calibrateCameraExtended calibrateCameraRO calibrateCameraROExtended
        calibrateHandEye calibrateRobotWorldHandEye calibrationMatrixValues CamShift Canny cartToPolar checkChessboard
        checkRange circle clipLine colorChange compare compareHist completeSymm composeRT computeCorrespondEpilines
        computeECC concat connectedComponents connectedComponentsWithAlgorithm connectedComponentsWithStats
        connectedComponentsWithStatsWithAlgorithm contourArea convertMaps convertPointsFromHomogeneous
        convertPointsToHomogeneous convertScaleAbs convexHull convexityDefects copyMakeBorder copyTo
        cornerEigenValsAndVecs cornerHarris cornerMinEigenVal cornerSubPix correctChromaticAberration correctMatches
        countNonZero createCLAHE createHanningWindow cubeRoot cvtColor cvtColorTwoPlane dct decolor
        decomposeEssentialMat decomposeHomographyMat decomposeProjectionMatrix demosaicing depthTo3d depthTo3dSparse
        detailEnhance determinant dft dilate distanceTransform distanceTransformWithLabels divide divSpectrums
        drawChessboardCorners drawContours drawFrameAxes drawKeypoints drawMarker drawMatches drawMatchesKnn
        edgePreservingFilter eigen eigenNonSymmetric ellipse ellipse2Poly EMD equalizeHist erode estimateAffine2D
        estimateAffine3D estimateAffinePartial2D estimateChessboardSharpness estimateMedianSpacing estimateTranslation2D
        estimateTranslation3D exp extractChannel fastAtan2 fastNlMeansDenoising fastNlMeansDenoisingColored
        fastNlMeansDenoisingColoredMulti fastNlMeansDenoisingMulti fillConvexPoly fillPoly filter2D filter2Dp
        filterHomographyDecompByVisibleRefpoints filterSpeckles find4QuadCornerSubpix findChessboardCorners findContours
        findContoursLinkRuns findEssentialMat findFundamentalMat findHomography findNonZero findTransformECC
        findTransformECCMultiScale findTransformECCWithMask finiteMask fitEllipse fitEllipseAMS fitEllipseDirect fitLine
        flatten flip flipND floodFill GaussianBlur gemm getAffineTransform getClosestEllipsePoints
        getDefaultNewCameraMatrix getDerivKernels getFontScaleFromHeight getGaborKernel getGaussianKernel
        getOptimalDFTSize getOptimalNewCameraMatrix getPerspectiveTransform getRectSubPix getRotationMatrix2D
        getStructuringElement getTextSize getValidDisparityROI goodFeaturesToTrack goodFeaturesToTrackWithQuality
        hasNonZero hconcat HoughCircles HoughCirclesWithAccumulator HoughLines HoughLinesP HoughLinesPointSet
        HoughLinesWithAccumulator HuMoments idct idft illuminationChange imdecode imdecodeanimation imdecodemulti
        imdecodeWithMetadata imencode imencodeanimation imencodemulti imencodeWithMetadata initCameraMatrix2D
        initInverseRectificationMap initUndistortRectifyMap inpaint inRange insertChannel integral integral2 integral3
        intersectConvexConvex invert invertAffineTransform isContourConvex Laplacian line linearAssignment log LUT
        magnitude Mahalanobis matchShapes matchTemplate matMulDeriv max mean meanShift meanStdDev medianBlur merge min
        minAreaRect minEnclosingCircle minEnclosingConvexPolygon minEnclosingTriangle minMaxLoc mixChannels moments
        morphologyEx mulSpectrums multiply mulTransposed norm normalEstimate normalize orientedBoundingBox3D
        orientNormals orientNormalsConsistent patchNaNs PCABackProject PCACompute PCACompute2 PCAProject pencilSketch
        perspectiveTransform phase phaseCorrelate phaseCorrelateIterative pointPolygonTest polarToCart polylines pow
        preCornerDetect projectPoints projectPointsSepJ PSNR putText pyrDown pyrMeanShiftFiltering pyrUp recoverPose
        rectangle rectangleIntersectionArea reduce reduceArgMax reduceArgMin registerCameras registerCamerasExtended
        registerDepth remap removeRadiusOutliers removeStatisticalOutliers repeat reprojectImageTo3D rescaleDepth
        reshape resize Rodrigues rotate rotatedRectangleIntersection RQDecomp3x3 sampsonDistance scaleAdd Scharr
        seamlessClone sepFilter2D setIdentity slice Sobel solve solveCubic solveLP solveP3P solvePnP solvePnPGeneric
        solvePnPRansac solvePnPRefineLM solvePnPRefineVVS solvePoly sort sortIdx spatialGradient split sqrBoxFilter sqrt
        squeeze stackBlur stereoCalibrate stereoCalibrateExtended stereoRectify stereoRectifyUncalibrated stylization
        subtract sumElems SVBackSubst SVDecomp textureFlattening threshold thresholdWithMask trace transform transpose
        transposeND triangleRasterize triangleRasterizeColor triangleRasterizeDepth triangulatePoints undistort
        undistortImagePoints undistortPoints unsqueeze validateDisparity vconcat warpAffine warpFrame warpPerspective
        warpPolar watershed KeyPoint RotatedRect""",
    "cv2.CLAHE": "apply getClipLimit getTilesGridSize",
    "cv2.RotatedRect": "boundingRect points",
    "cv2.fisheye": """distortPoints estimateNewCameraMatrixForUndistortRectify initUndistortRectifyMap projectPoints
        undistortImage undistortPoints""",
}
