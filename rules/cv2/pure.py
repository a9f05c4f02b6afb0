"""What OpenCV can run at compile time: all that draws nothing, reads no file, opens no window and keeps no state."""

PURE = {
    "cv2": " KeyPoint RotatedRect",
    "cv2.CLAHE": "apply getClipLimit getTilesGridSize",
    "cv2.RotatedRect": "boundingRect points",
    "cv2.fisheye": """distortPoints estimateNewCameraMatrixForUndistortRectify initUndistortRectifyMap projectPoints
        undistortImage undistortPoints""",
}
