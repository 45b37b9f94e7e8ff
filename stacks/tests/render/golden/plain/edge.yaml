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
  CliVersion:
    Type: String
    Default: 0.0.0
    Description: The chatticusctl that last changed this stack. An older one refuses to deploy over it.

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      BucketName: "chatticus-plain-site-fbae041b8e536602"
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
        Name: "chatticus-plain-site-fbae041b8e536602"
        OriginAccessControlOriginType: s3
        SigningBehavior: always
        SigningProtocol: sigv4

  SiteRequests:
    Type: AWS::CloudFront::Function
    Properties:
      Name: "chatticus-plain-site-fbae041b8e536602"
      AutoPublish: true
      FunctionConfig: {Comment: Finds the page for a path, Runtime: cloudfront-js-2.0}
      FunctionCode: |
        function handler(event) {
          var request = event.request;
          if (!/^\/\.well-known\/|\.[^\/]*$/.test(request.uri)) request.uri = '/index.html';
          // S3 reads a plus sign in a path as a space.
          request.uri = request.uri.replace(/\+/g, '%2B');
          return request;
        }

  SiteResponses:
    Type: AWS::CloudFront::Function
    DependsOn: ApiRequests
    Properties:
      Name: "chatticus-plain-headers-378f37b125bca8a6"
      AutoPublish: true
      FunctionConfig: {Comment: Sets the Content-Security-Policy, Runtime: cloudfront-js-2.0}
      FunctionCode: "function handler(event) { event.response.headers['content-security-policy'] = { value: \"default-src 'self'; connect-src 'self' https://chatticus-plain-attachments-3930e67129998bfa.s3.us-east-1.amazonaws.com; img-src 'self' https://chatticus-plain-attachments-3930e67129998bfa.s3.us-east-1.amazonaws.com; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'\" }; return event.response; }"

  ApiRequests:
    Type: AWS::CloudFront::Function
    # One at a time: CloudFront throttles its function calls hard.
    DependsOn: SiteRequests
    Properties:
      Name: "chatticus-plain-api-14c2529ed624a137"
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
        Comment: "Chatticus plain"
        Enabled: true
        HttpVersion: http2and3
        IPV6Enabled: true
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
            - {EventType: viewer-response, FunctionARN: !GetAtt SiteResponses.FunctionARN}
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

Outputs:
  Url:
    Value: !Sub https://${Distribution.DomainName}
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
    Value: "1ddbd7083798fb7c7bac0c40ebc12c1e2dac57e2d2e8f246479d5bc268e0c659"
