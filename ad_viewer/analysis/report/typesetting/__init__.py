"""Text of any script, tables and page frames on ReportLab. It knows nothing of scans."""
