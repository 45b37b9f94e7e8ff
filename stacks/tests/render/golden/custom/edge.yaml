# Rendered by chatticusctl from the environment file. Change that file, not this one.
AWSTemplateFormatVersion: "2010-09-09"
Description: Chatticus - the front door. One origin for browsers, with the site by default and the control plane under /api.

Parameters:
  FunctionUrl:
    Type: String
    Description: The output of that name of the api stack.
  EdgeKey:
    Type: String
    NoEcho: true
    AllowedPattern: "[0-9a-f]{64}"
    Description: Sent to the function URL with every request. chatticusctl keeps it in an SSM SecureString.
  EdgeKeyHash:
    Type: String
    AllowedPattern: "[0-9a-f]{64}"
    Description: The SHA-256 of EdgeKey, which CloudFormation will not show.
  Certificate:
    Type: String
    AllowedPattern: "arn:aws:acm:us-east-1:.+"
    Description: The output of that name of the certificate stack.
  CliVersion:
    Type: String
    Default: 0.0.0
    Description: The chatticusctl that last changed this stack. An older one refuses to deploy over it.

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      BucketName: "chatticus-custom-site-fbae041ba3a3f0fe"
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - Id: DropAbandonedUploads
            Status: Enabled
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: OnlyOverTls
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {"aws:SecureTransport": "false"}
          # Without ListBucket a missing page would be a 403. No request can reach a listing: see OriginPath.
          - Sid: CloudFrontReadsTheSite
            Effect: Allow
            Principal: {Service: cloudfront.amazonaws.com}
            Action: [s3:GetObject, s3:ListBucket]
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/site/*"]
            Condition:
              StringEquals:
                AWS:SourceArn: !Sub arn:aws:cloudfront::${AWS::AccountId}:distribution/${Distribution}

  SiteAccess:
    Type: AWS::CloudFront::OriginAccessControl
    Properties:
      OriginAccessControlConfig:
        Name: "chatticus-custom-site-fbae041ba3a3f0fe"
        OriginAccessControlOriginType: s3
        SigningBehavior: always
        SigningProtocol: sigv4

  SiteRequests:
    Type: AWS::CloudFront::Function
    Properties:
      Name: "chatticus-custom-site-fbae041ba3a3f0fe"
      AutoPublish: true
      FunctionConfig: {Comment: Finds the page for a path, Runtime: cloudfront-js-2.0}
      FunctionCode: |
        function handler(event) {
          var request = event.request;
          if (/\/$/.test(request.uri)) request.uri += 'index.html';
          // S3 reads a plus sign in a path as a space.
          request.uri = request.uri.replace(/\+/g, '%2B');
          return request;
        }

  ApiRequests:
    Type: AWS::CloudFront::Function
    # One at a time: CloudFront throttles its function calls hard.
    DependsOn: SiteRequests
    Properties:
      Name: "chatticus-custom-api-14c2529ea6aa7c69"
      AutoPublish: true
      FunctionConfig: {Comment: Strips /api and keeps streams uncompressed, Runtime: cloudfront-js-2.0}
      FunctionCode: |
        function handler(event) {
          var request = event.request;
          request.uri = request.uri.replace(/^\/api\//, '/');
          delete request.headers['accept-encoding'];
          return request;
        }

  Distribution:
    Type: AWS::CloudFront::Distribution
    Properties:
      DistributionConfig:
        Comment: "Chatticus custom"
        Enabled: true
        HttpVersion: http2and3
        IPV6Enabled: true
        Aliases:
          - "chat.example.com"
        ViewerCertificate:
          AcmCertificateArn: !Ref Certificate
          MinimumProtocolVersion: TLSv1.2_2021
          SslSupportMethod: sni-only
        Origins:
          - Id: site
            DomainName: !GetAtt Bucket.RegionalDomainName
            OriginPath: /site
            OriginAccessControlId: !GetAtt SiteAccess.Id
            S3OriginConfig: {OriginAccessIdentity: ""}
          - Id: api
            DomainName: !Select [2, !Split ["/", !Ref FunctionUrl]]
            # Each further attempt at a slow GET would be another invocation.
            ConnectionAttempts: 1
            OriginCustomHeaders:
              - HeaderName: "X-Chatticus-Invoke-Key"
                HeaderValue: !Ref EdgeKey
            CustomOriginConfig:
              OriginProtocolPolicy: https-only
              OriginSSLProtocols: [TLSv1.2]
              OriginReadTimeout: 60
        DefaultCacheBehavior:
          TargetOriginId: site
          ViewerProtocolPolicy: redirect-to-https
          AllowedMethods: [GET, HEAD]
          Compress: true
          CachePolicyId: 658327ea-f89d-4fab-a63d-7e88639e58f6 # CachingOptimized
          ResponseHeadersPolicyId: 67f7725c-6f97-4210-82d7-5512b31e9d03 # SecurityHeadersPolicy
          FunctionAssociations:
            - {EventType: viewer-request, FunctionARN: !GetAtt SiteRequests.FunctionARN}
        CacheBehaviors:
          - PathPattern: /api/*
            TargetOriginId: api
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            Compress: false
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad # CachingDisabled
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac # AllViewerExceptHostHeader
            ResponseHeadersPolicyId: 67f7725c-6f97-4210-82d7-5512b31e9d03 # SecurityHeadersPolicy
            FunctionAssociations:
              - {EventType: viewer-request, FunctionARN: !GetAtt ApiRequests.FunctionARN}
        # These only stop errors from being cached. A page here would replace the API's errors too.
        CustomErrorResponses:
          - {ErrorCode: 404, ErrorCachingMinTTL: 0}
          - {ErrorCode: 414, ErrorCachingMinTTL: 0}
          - {ErrorCode: 500, ErrorCachingMinTTL: 0}
          - {ErrorCode: 501, ErrorCachingMinTTL: 0}
          - {ErrorCode: 502, ErrorCachingMinTTL: 0}
          - {ErrorCode: 503, ErrorCachingMinTTL: 0}
          - {ErrorCode: 504, ErrorCachingMinTTL: 0}

  Ipv4Record:
    Type: AWS::Route53::RecordSet
    Properties:
      Type: A
      Name: "chat.example.com"
      HostedZoneId: "Z0123456789"
      AliasTarget:
        DNSName: !GetAtt Distribution.DomainName
        HostedZoneId: Z2FDTNDATAQYW2 # CloudFront's, the same for everyone

  Ipv6Record:
    Type: AWS::Route53::RecordSet
    Properties:
      Type: AAAA
      Name: "chat.example.com"
      HostedZoneId: "Z0123456789"
      AliasTarget:
        DNSName: !GetAtt Distribution.DomainName
        HostedZoneId: Z2FDTNDATAQYW2 # CloudFront's, the same for everyone

Outputs:
  Url:
    Value: "https://chat.example.com"
  DistributionUrl:
    Value: !Sub https://${Distribution.DomainName}
  SiteBucket:
    Value: !Ref Bucket
  EdgeKeyHash:
    Value: !Ref EdgeKeyHash
  CliVersion:
    Value: !Ref CliVersion
  Fingerprint:
    Description: The SHA-256 of the text above. A deploy skips the stack while this and the parameters match.
    Value: "7049fb2ea4c8f9176f4569328769b4e72892616dc005f4fc89d1f6c369512631"
