---
Version:         [ 1, 0 ]
Kernels:
  - Name:            reverse
    SymbolName:      'reverse@kd'
    Language:        OpenCL C
    LanguageVersion: [ 2, 0 ]
    Attrs:
      ReqdWorkGroupSize: [ 64, 1, 1 ]
    Args:
      - Name:            data
        TypeName:        'float*'
        Size:            8
        Align:           8
        ValueKind:       GlobalBuffer
        AddrSpaceQual:   Global
        AccQual:         Default
      - Name:            count
        TypeName:        uint
        Size:            4
        Align:           4
        ValueKind:       ByValue
        AccQual:         Default
    CodeProps:
      KernargSegmentSize: 12
      GroupSegmentFixedSize: 256
      PrivateSegmentFixedSize: 0
      KernargSegmentAlign: 8
      WavefrontSize:   64
      NumSGPRs:        8
      NumVGPRs:        5
      MaxFlatWorkGroupSize: 64
  - Name:            gather
    SymbolName:      'gather@kd'
    Language:        OpenCL C
    LanguageVersion: [ 2, 0 ]
    Attrs:
      WorkGroupSizeHint: [ 8, 4, 2 ]
      VecTypeHint:     int4
    Args:
      - Name:            out
        TypeName:        'int*'
        Size:            8
        Align:           8
        ValueKind:       GlobalBuffer
        AddrSpaceQual:   Global
        AccQual:         Default
        IsRestrict:      true
      - Name:            index
        TypeName:        'int*'
        Size:            8
        Align:           8
        ValueKind:       GlobalBuffer
        AddrSpaceQual:   Constant
        AccQual:         Default
        IsConst:         true
      - Name:            shared
        TypeName:        'int*'
        Size:            4
        Align:           4
        ValueKind:       DynamicSharedPointer
        PointeeAlign:    1
        AddrSpaceQual:   Local
        AccQual:         Default
      - Name:            tag
        TypeName:        char
        Size:            1
        Align:           1
        ValueKind:       ByValue
        AccQual:         Default
      - Name:            scale
        TypeName:        float4
        Size:            16
        Align:           16
        ValueKind:       ByValue
        AccQual:         Default
    CodeProps:
      KernargSegmentSize: 48
      GroupSegmentFixedSize: 0
      PrivateSegmentFixedSize: 164
      KernargSegmentAlign: 16
      WavefrontSize:   64
      NumSGPRs:        18
      NumVGPRs:        4
      MaxFlatWorkGroupSize: 256
  - Name:            names
    SymbolName:      'names@kd'
    Language:        OpenCL C
    LanguageVersion: [ 2, 0 ]
    Args:
      - Name:            'n'
        TypeName:        'int*'
        Size:            8
        Align:           8
        ValueKind:       GlobalBuffer
        AddrSpaceQual:   Global
        AccQual:         Default
        IsVolatile:      true
      - Name:            'y'
        TypeName:        int
        Size:            4
        Align:           4
        ValueKind:       ByValue
        AccQual:         Default
      - Name:            'on'
        TypeName:        int
        Size:            4
        Align:           4
        ValueKind:       ByValue
        AccQual:         Default
      - Name:            'null'
        TypeName:        int
        Size:            4
        Align:           4
        ValueKind:       ByValue
        AccQual:         Default
      - Name:            inf
        TypeName:        int
        Size:            4
        Align:           4
        ValueKind:       ByValue
        AccQual:         Default
      - Name:            'no'
        TypeName:        image2d_t
        Size:            8
        Align:           8
        ValueKind:       Image
        AddrSpaceQual:   Constant
        AccQual:         ReadOnly
      - Name:            'yes'
        TypeName:        sampler_t
        Size:            8
        Align:           8
        ValueKind:       Sampler
        AddrSpaceQual:   Constant
        AccQual:         Default
    CodeProps:
      KernargSegmentSize: 40
      GroupSegmentFixedSize: 0
      PrivateSegmentFixedSize: 0
      KernargSegmentAlign: 8
      WavefrontSize:   64
      NumSGPRs:        6
      NumVGPRs:        3
      MaxFlatWorkGroupSize: 256
...
